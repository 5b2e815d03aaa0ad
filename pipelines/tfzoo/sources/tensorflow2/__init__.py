"""TensorFlow 2 SavedModels, object-based checkpoints and Keras files."""
