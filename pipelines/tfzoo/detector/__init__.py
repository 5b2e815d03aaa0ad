"""Object Detection API models: reading one into a description, and building that anew."""
