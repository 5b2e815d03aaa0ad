defaults: [tflite, _self_]
precision: int8
