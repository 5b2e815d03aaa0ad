# One ONNX model, for ONNX Runtime and whatever else reads the format.
name: onnx
