# Float32 IR for current OpenVINO, on the CPU.
name: ir
