defaults: [faster_rcnn, _self_]

description: Faster R-CNN with ResNet-50, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/faster_rcnn_resnet50_coco_2018_01_28.tar.gz"
  mirrors:
    - "http://storage.openvinotoolkit.org/repositories/open_model_zoo/public/2022.1/faster_rcnn_resnet50_coco/faster_rcnn_resnet50_coco_2018_01_28.tar.gz"
  checksum: "sha256:0f898f96d6c416de192c516fb6fa773ae9f5ee253eb2ab4015445fbd6eb0ab76"
  licence: Apache-2.0
inputs:
  - {tensor: "image_tensor:0", device_shape: [1, 600, 1024, 3], range: [0, 255]}
detector: {label_map: ssd/coco.pbtxt}
