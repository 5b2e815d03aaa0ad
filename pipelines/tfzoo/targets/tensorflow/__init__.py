"""The targets that TensorFlow itself runs."""
