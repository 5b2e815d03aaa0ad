"""The one import of OpenVINO: `from tfzoo_runtime.ov import ov, ops`.

OpenVINO's package imports its converter, which sends a telemetry event and writes a client id as
it loads. tfzoo needs only the runtime and the TensorFlow frontend, so the converter is held back.
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

_CONVERTER = "openvino.tools.ovc"


def _converter_on_demand(name: str) -> Any:
    """Keeps `openvino.convert_model` working for a program that uses tfzoo and asks for it."""
    if name != "convert_model":
        raise AttributeError(f"module 'openvino' has no attribute {name!r}")
    return import_module(_CONVERTER).convert_model


def _import_without_converter() -> Any:
    if "openvino" in sys.modules:
        return sys.modules["openvino"]
    modules: dict[str, Any] = sys.modules
    # None makes an import fail, and OpenVINO goes on without the converter.
    held_back = (_CONVERTER, "openvino.tools.mo")
    modules.update(dict.fromkeys(held_back))
    try:
        package: Any = import_module("openvino")
    finally:
        for name in held_back:
            del modules[name]
    if not hasattr(package, "Core"):  # 2022.3, the last to drive a Myriad X
        return import_module("openvino.runtime")
    package.__getattr__ = _converter_on_demand
    return package


ov: Any = _import_without_converter()
# The newest operation set that the Myriad compiler's release reads.
ops: Any = import_module(f"{ov.__name__}.opset7")
