defaults: [avod, _self_]

description: AVOD for cars, trained on KITTI with point clouds from stereo images (Pseudo-LiDAR)
source:
  url: "https://drive.google.com/file/d/1wuMykUDx8tcCfxpqnprmzrgUyheQV42F/view"
  licence: MIT
