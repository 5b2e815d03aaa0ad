"""A detector as one static OpenVINO model: the source's layers, with new ends."""
