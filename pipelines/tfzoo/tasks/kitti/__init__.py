"""3D detection in KITTI frames, with the inputs and outputs of AVOD."""
