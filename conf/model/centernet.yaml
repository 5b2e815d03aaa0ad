defaults: [ssd, _self_]

family: centernet
description: CenterNet, a detector without anchors, of the TensorFlow Object Detection API
sample: centernet/sample
signs: ["(?i)center_?net", "detection_boxes", "num_detections"]
