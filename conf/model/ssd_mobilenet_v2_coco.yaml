defaults: [ssd, _self_]

description: SSD with MobileNet v2, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/ssd_mobilenet_v2_coco_2018_03_29.tar.gz"
  checksum: "sha256:b9380178b2e35333f1a735e39745928488bdabeb9ed20bc6fa07af8172cb5adc"
  licence: Apache-2.0
detector: {label_map: ssd/coco.pbtxt}
