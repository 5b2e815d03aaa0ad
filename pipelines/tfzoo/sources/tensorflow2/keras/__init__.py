"""Keras files. Only their descriptions of layers and their numbers are read, and no code."""
