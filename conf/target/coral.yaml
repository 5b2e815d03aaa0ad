# For a Coral's Edge TPU: TFLite in full integer, with only its ops. It needs model.data.
defaults: [tflite, _self_]

device: coral
precision: int8
static_shapes: true
