# An export or a training checkpoint. The graph, or pipeline.config, says the rest.
family: ssd
description: SSD, a one-stage detector of the TensorFlow Object Detection API
sample: ssd/sample
signs:
  - "FeatureExtractor/|keras_feature_extractor|WeightSharedConvolutionalBoxPredictor"
  - "BoxPredictor"

inputs:
  - {tensor: "image_tensor:0", range: [0, 255]}
outputs: ["detection_boxes:0", "detection_scores:0", "detection_classes:0", "num_detections:0"]

task: detection
