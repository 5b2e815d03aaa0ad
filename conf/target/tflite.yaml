# One TFLite flatbuffer with TFLite's own ops only, for LiteRT.
name: tflite
