"""Makes an OpenVINO model fit a Myriad X: old ops, static shapes, device parts and FP16."""
