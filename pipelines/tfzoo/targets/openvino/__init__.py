"""Turns a frozen TensorFlow graph into an OpenVINO model, for both IR targets."""
