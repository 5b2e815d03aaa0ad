defaults: [ssd, _self_]

description: SSDLite with MobileNet v2, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/ssdlite_mobilenet_v2_coco_2018_05_09.tar.gz"
  mirrors:
    - "https://storage.openvinotoolkit.org/repositories/open_model_zoo/public/2022.1/ssdlite_mobilenet_v2/ssdlite_mobilenet_v2_coco_2018_05_09.tar.gz"
  checksum: "sha256:542445cce834dbfbb7df1991425d475e85a2d7ec68c60a4f262bb18aac10c8b2"
  licence: Apache-2.0
detector: {label_map: ssd/coco.pbtxt}
