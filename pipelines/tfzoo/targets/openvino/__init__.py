"""From a frozen TensorFlow graph to an OpenVINO model."""
