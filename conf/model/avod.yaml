# AVOD's training and test graphs. "a|b" lists the names that TensorFlow versions give one tensor.
family: avod
description: AVOD, a 3D object detector for a camera image and a lidar point cloud
sample: avod/sample
signs: ["bev_input/|bev_vgg", "anchor_predictor/"]

inputs:
  - {tensor: "bev_input/bev_input_pl:0"}
  - {tensor: "img_input/img_input_pl:0", range: [0, 255]}
  - {tensor: "pl_anchors/anchors_pl:0"}
  - {tensor: "pl_anchors/bev_anchor_projections/bev_anchors_norm_pl:0"}
  - {tensor: "pl_anchors/img_anchor_projections/img_anchors_norm_pl:0"}
  - {tensor: "pl_anchors/sample_info/frame_calib_p2:0"}
  - {tensor: "pl_anchors/sample_info/ground_plane:0"}

outputs:
  - "avod_nms/GatherV2_1|avod_nms/Gather_1"  # softmax over background and the classes
  - "avod_nms/GatherV2_2|avod_nms/Gather_2"  # axis-aligned boxes
  - "avod_nms/GatherV2_3|avod_nms/Gather_3"  # x, y, z, length, width, height, yaw
  - "avod_nms/GatherV2_4|avod_nms/Gather_4"  # four corners and two heights
  - "avod_nms/GatherV2_5|avod_nms/Gather_5"  # heading

constants:
  # Training keeps 1024 proposals. The graph does not record how many AVOD keeps at test time.
  - tensor: "proposals/nms/non_max_suppression/NonMaxSuppressionV3/max_output_size\
      |proposals/nms/non_max_suppression/NonMaxSuppressionV2/max_output_size\
      |proposals/nms/NonMaxSuppression/max_output_size"
    value: 300
  # Path drop silences the image or the point cloud at random. A test graph has no such masks.
  - {tensor: "rpn_path_drop/case_4/cond/Merge|rpn_path_drop/case_4/If_1/Merge", value: 1.0, optional: true}
  - {tensor: "rpn_path_drop/case_5/cond/Merge|rpn_path_drop/case_5/If_1/Merge", value: 1.0, optional: true}

weights: raw  # AVOD saves moving averages too, and its evaluator does not read them

task: kitti
processing_options:
  classes: [Car]
  # Length, width and height in metres. AVOD clusters them from its training labels and does not
  # save them in the checkpoint.
  anchor_sizes: [[3.583, 1.571, 1.553], [4.301, 1.636, 1.523]]
  min_score: 0.1
