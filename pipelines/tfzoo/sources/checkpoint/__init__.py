"""TensorFlow 1's file formats, read without importing TensorFlow."""
