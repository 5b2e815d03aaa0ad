defaults: [faster_rcnn, _self_]

description: Faster R-CNN with Inception v2, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/faster_rcnn_inception_v2_coco_2018_01_28.tar.gz"
  checksum: "sha256:db3295e9a52d406540e84bdd056edeedbf938782a7bc4af7918aaa5dc30f0df5"
  licence: Apache-2.0
inputs:
  - {tensor: "image_tensor:0", device_shape: [1, 600, 1024, 3], range: [0, 255]}
detector: {label_map: ssd/coco.pbtxt}
