defaults: [ssd, _self_]

family: faster_rcnn
description: Faster R-CNN, a two-stage detector of the TensorFlow Object Detection API
sample: faster_rcnn/sample
signs:
  - "FeatureExtractor/|FirstStageBoxPredictor"
  - "BoxPredictor"
  - "^SecondStage|/SecondStage|mask_rcnn_keras_box_predictor"
