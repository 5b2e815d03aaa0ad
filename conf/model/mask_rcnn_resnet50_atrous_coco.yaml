defaults: [mask_rcnn, _self_]

description: Mask R-CNN with an atrous ResNet-50, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/mask_rcnn_resnet50_atrous_coco_2018_01_28.tar.gz"
  mirrors:
    - "https://storage.openvinotoolkit.org/repositories/open_model_zoo/public/2022.1/mask_rcnn_resnet50_atrous_coco/mask_rcnn_resnet50_atrous_coco_2018_01_28.tar.gz"
  checksum: "sha256:f3741f099bdb414e172cc8cc41370213a41afd04d7aa970f7854f09a75172481"
  licence: Apache-2.0
inputs:
  - {tensor: "image_tensor:0", device_shape: [1, 800, 1365, 3], range: [0, 255]}
detector: {label_map: ssd/coco.pbtxt}
