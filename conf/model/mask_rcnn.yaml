defaults: [ssd, _self_]

family: mask_rcnn
description: Mask R-CNN, a two-stage detector with masks, of the TensorFlow Object Detection API
sample: mask_rcnn/sample
signs:
  - "FeatureExtractor/|FirstStageBoxPredictor"
  - "BoxPredictor"
  - "^SecondStage|/SecondStage|mask_rcnn_keras_box_predictor"
  - "detection_masks|SecondStageBoxPredictor/Conv"

outputs:
  - "detection_boxes:0"
  - "detection_scores:0"
  - "detection_classes:0"
  - "num_detections:0"
  - "detection_masks:0"
