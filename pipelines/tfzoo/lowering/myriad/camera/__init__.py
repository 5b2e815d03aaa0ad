"""Makes a blob take a camera's frames."""
