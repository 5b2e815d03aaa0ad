"""OpenVINO, as the runtime imports it: without its telemetry."""

from tfzoo_runtime.ov import ops, ov

__all__ = ["ops", "ov"]
