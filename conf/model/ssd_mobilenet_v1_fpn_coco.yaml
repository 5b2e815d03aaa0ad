defaults: [ssd, _self_]

description: SSD with MobileNet v1 and a feature pyramid, trained on COCO
source:
  url: "http://download.tensorflow.org/models/object_detection/ssd_mobilenet_v1_fpn_shared_box_predictor_640x640_coco14_sync_2018_07_03.tar.gz"
  mirrors:
    - "https://storage.openvinotoolkit.org/repositories/open_model_zoo/public/2022.1/ssd_mobilenet_v1_fpn_coco/ssd_mobilenet_v1_fpn_shared_box_predictor_640x640_coco14_sync_2018_07_03.tar.gz"
  checksum: "sha256:e8886ece7f3a0993678440305a98f5be649a90b314c95ca94565c23ed20b1fb0"
  licence: Apache-2.0
detector: {label_map: ssd/coco.pbtxt}
