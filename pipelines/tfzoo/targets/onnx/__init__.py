"""The `onnx` target: one ONNX model, made by tf2onnx and run by ONNX Runtime."""
