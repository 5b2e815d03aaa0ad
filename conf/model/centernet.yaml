defaults: [ssd, _self_]

family: centernet
description: CenterNet, a detector without anchors, of the TensorFlow Object Detection API
signs: ["(?i)center_?net", "detection_boxes", "num_detections"]

# The family has no sample. Without `checkpoint=`, this is the ResNet-50 trained on COCO.
sample: null
source:
  url: "http://download.tensorflow.org/models/object_detection/tf2/20200711/centernet_resnet50_v1_fpn_512x512_coco17_tpu-8.tar.gz"
  # No checksum is published for this archive.
  licence: Apache-2.0
