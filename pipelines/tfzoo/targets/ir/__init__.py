"""The `ir` target: one float32 IR for current OpenVINO."""
