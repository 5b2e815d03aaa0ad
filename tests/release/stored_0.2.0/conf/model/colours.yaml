description: Tells red, green and blue pictures apart
source: {url: checkpoint/colours}
outputs: ["scores:0"]
task: classification
image: {mean: 0, scale: 255}
data: data
targets: [frozen_pb, saved_model, ir, ir_myriad, oak, onnx, tflite, tflite_int8]
