# FP16 IR v10 and compiled blobs for a Myriad X, with host parts for the rest.
name: ir_myriad
