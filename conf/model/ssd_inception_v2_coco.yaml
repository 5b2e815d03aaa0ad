defaults: [ssd, _self_]

description: SSD with Inception v2, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/ssd_inception_v2_coco_2018_01_28.tar.gz"
  # No checksum is published for this archive.
  licence: Apache-2.0
detector: {label_map: ssd/coco.pbtxt}
