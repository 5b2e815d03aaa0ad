# For a phone: TFLite with the labels and the normalisation that MediaPipe reads.
defaults: [tflite, _self_]

device: android
static_shapes: true
