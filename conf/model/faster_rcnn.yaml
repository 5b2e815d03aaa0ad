defaults: [ssd, _self_]

family: faster_rcnn
description: Faster R-CNN, a two-stage detector of the TensorFlow Object Detection API
sample: faster_rcnn/sample
signs: ["FeatureExtractor/", "BoxPredictor", "^SecondStage|/SecondStage"]
