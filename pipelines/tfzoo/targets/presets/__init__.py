"""The presets for a Coral, a phone and a Jetson, which build on `tflite` and `onnx`."""
