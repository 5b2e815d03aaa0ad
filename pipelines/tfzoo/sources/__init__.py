"""Where a model comes from: downloads, and the files that TensorFlow 1 writes."""
