"""Turns a TensorFlow graph into an OpenVINO model, for both IR targets."""
