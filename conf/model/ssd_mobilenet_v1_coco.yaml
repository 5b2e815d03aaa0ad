defaults: [ssd, _self_]

description: SSD with MobileNet v1, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/ssd_mobilenet_v1_coco_2018_01_28.tar.gz"
  mirrors:
    - "https://storage.openvinotoolkit.org/repositories/open_model_zoo/public/2022.1/ssd_mobilenet_v1_coco/ssd_mobilenet_v1_coco_2018_01_28.tar.gz"
  checksum: "sha256:8788f89108519fd1102b8a5c2ac861cf6d86603571b6ce5bbd1c245b7fe005e3"
  licence: Apache-2.0
detector: {label_map: ssd/coco.pbtxt}
