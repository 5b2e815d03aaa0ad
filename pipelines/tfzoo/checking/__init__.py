"""Check a written result against the source graph, run by TensorFlow."""
