# For an OAK camera: the blob takes the camera's preview frames as they come.
defaults: [ir_myriad, _self_]

camera: true
image: {dtype: uint8, channels: bgr, layout: planar}
shaves: 6
