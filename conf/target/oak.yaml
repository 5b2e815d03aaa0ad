# For an OAK camera: the blob takes the camera's preview frames as they come.
defaults: [ir_myriad, _self_]

camera: true
image: {dtype: uint8, channels: bgr, layout: planar}
shaves: 6
device_memory_mb: 299  # a camera has at least 340 MiB, of which 1080p frames take 41
