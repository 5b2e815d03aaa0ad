"""The `ir_myriad` target: FP16 IR v10 and compiled blobs, with host parts around them."""
