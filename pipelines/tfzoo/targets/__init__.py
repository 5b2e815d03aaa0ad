"""One writer for each kind of result."""
