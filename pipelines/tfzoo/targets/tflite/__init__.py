"""The `tflite` target: one flatbuffer, made by TensorFlow's converter and run by LiteRT."""
