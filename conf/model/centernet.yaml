defaults: [ssd, _self_]

family: centernet
description: CenterNet, a detector without anchors, of the TensorFlow Object Detection API
signs: ["(?i)center_?net", "detection_boxes", "num_detections"]

sample: null  # so it needs `checkpoint=`
