# For a Jetson: ONNX that TensorRT 8.2 and later import.
defaults: [onnx, _self_]

device: jetson
opset: 13
