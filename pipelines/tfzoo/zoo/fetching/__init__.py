"""A rebuild's folder as a zoo: listing it, pulling from it, and restoring a version in it."""
