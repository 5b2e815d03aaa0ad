defaults: [mask_rcnn, _self_]

description: Mask R-CNN with Inception v2, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/mask_rcnn_inception_v2_coco_2018_01_28.tar.gz"
  checksum: "sha256:4f57861c2ff1c87e92495789ee266e41a7dc79a038521d93a153be403b0b601f"
  licence: Apache-2.0
inputs:
  - {tensor: "image_tensor:0", device_shape: [1, 800, 1365, 3], range: [0, 255]}
detector: {label_map: ssd/coco.pbtxt}
