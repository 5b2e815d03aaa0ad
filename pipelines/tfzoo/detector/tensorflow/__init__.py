"""Builds the parts of a detector from TensorFlow's ops."""
