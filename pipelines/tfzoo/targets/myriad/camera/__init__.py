"""Makes a blob that takes a camera's frames, and packs it for DepthAI."""
