"""The six stages, one file each. `definitions.py` lists them with their cache keys."""
