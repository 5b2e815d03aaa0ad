"""Runs OpenVINO results: one IR, or a chain of device and host parts.

This file also has to work under OpenVINO 2022.3, the last to drive a Myriad X.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime.chain import Arrays, PartRunner, chained, in_slices
from tfzoo_runtime.compat import cache
from tfzoo_runtime.errors import BackendError, InputNotTaken, TfzooError
from tfzoo_runtime.ov import ov

_BOILERPLATE = re.compile(
    r"(Exception from|Check '.*' failed at) \S+:\d+:|FrontEnd API failed .*|Model wasn't fully .*"
    r"|Summary:|To facilitate the conversion .*"
)
_OTHER_TARGET = "convert with target=frozen_pb, which TensorFlow runs"
_FLOAT32 = {"INFERENCE_PRECISION_HINT": "f32"}  # left alone, some processors take bfloat16
_COPIED_BYTES = 2**16
_UNFUSED = {"SNIPPETS_MODE": "DISABLE"}


class Runner:
    """One compiled model, with the request that runs it."""

    def __init__(self, compiled: Any) -> None:
        self._request = compiled.create_infer_request()
        self._types = [port.get_element_type() for port in compiled.inputs]
        self._buffers = [self._buffer(index, port) for index, port in enumerate(compiled.inputs)]
        self._gives_text = [_is_text(port.get_element_type()) for port in compiled.outputs]

    def _buffer(self, index: int, port: Any) -> np.ndarray | None:
        """Returns the request's own memory for an input that is cheaper to copy than to share."""
        if port.get_partial_shape().is_dynamic or _is_text(port.get_element_type()):
            return None
        buffer: np.ndarray = self._request.get_input_tensor(index).data
        return buffer if 0 < buffer.nbytes <= _COPIED_BYTES else None

    def __call__(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        request = self._request
        shared = []  # a tensor does not keep the array whose memory it shares alive
        try:
            for index, buffer in enumerate(self._buffers):
                if buffer is None:
                    shared.append(_prepared(inputs[index], self._types[index]))
                    request.set_input_tensor(index, _tensor(shared[-1], self._types[index]))
                elif buffer.shape == np.shape(inputs[index]):
                    buffer[...] = inputs[index]
                else:
                    raise RuntimeError(f"an input takes the shape {list(buffer.shape)}")
            if not any(self._gives_text):  # `infer` would decode text, which may be any bytes
                return list(request.infer().values())
            request.start_async()
            request.wait()
        except RuntimeError as error:
            raise BackendError(
                f"OpenVINO could not run the model: {reason_of(error)} Check that the inputs' "
                f"sizes and values fit the model. If they do, {_OTHER_TARGET}."
            ) from error
        tensors = map(request.get_output_tensor, range(len(self._gives_text)))
        # Copied, because the next call overwrites the request's buffers.
        return [
            np.array(t.str_data if text else t.data) for t, text in zip(tensors, self._gives_text)
        ]


def _is_text(element: Any) -> bool:
    return element.get_type_name() == "string"


def _prepared(array: np.ndarray, element: Any) -> np.ndarray:
    dtype = np.bytes_ if _is_text(element) else element.to_dtype()
    prepared = np.asarray(array, dtype, order="C")
    return prepared if prepared.flags.writeable else prepared.copy()


def _tensor(array: np.ndarray, element: Any) -> Any:
    if _is_text(element):
        return ov.Tensor(array)
    if not array.ndim or not array.size:
        tensor = ov.Tensor(element, ov.Shape(array.shape))
        tensor.data[...] = array
        return tensor
    return ov.Tensor(array, shared_memory=True)


def reason_of(error: Exception) -> str:
    """OpenVINO's message, as one sentence."""
    return " ".join(_BOILERPLATE.sub("", str(error)).split())[:600].rstrip(".") + "."


@cache
def _core() -> Any:
    return ov.Core()


def compile_for_cpu(model: Any, calls: int = 1) -> PartRunner:
    # 2026.5 may crash while it fuses a decomposed attention.
    return _compile(model, "CPU", _cpu_options(unfused=_has_decomposed_attention(model)), calls)


def _cpu_options(unfused: bool) -> dict[str, str]:
    """Returns only keys that the plugin knows, as 2022.3's for Arm throws on any other."""
    listed = _core().get_property("CPU", "SUPPORTED_PROPERTIES")
    options = {key: value for key, value in _FLOAT32.items() if key in listed}
    # No release lists the key for fusing. Every CPU plugin takes it from 2023 on.
    fuses = not ov.get_version().startswith("2022")
    return {**options, **_UNFUSED} if unfused and fuses else options


def _has_decomposed_attention(model: Any) -> bool:
    """Returns whether the model has a softmax, and a product of two tensors that it computes."""

    def is_computed(value: Any) -> bool:
        return value.get_node().get_type_name() != "Constant"

    nodes = model.get_ops()
    products = (node for node in nodes if node.get_type_name() == "MatMul")
    return any(node.get_type_name() == "Softmax" for node in nodes) and any(
        all(map(is_computed, product.input_values())) for product in products
    )


def compile_for_few_calls(model: Any) -> PartRunner:
    # Generating fused kernels takes half of the compile time, which a few calls never earn back.
    return _compile(model, "CPU", _cpu_options(unfused=True), 1)


def _compile(model: Any, device: str, options: dict[str, str], calls: int) -> PartRunner:
    try:
        return in_slices(Runner(_core().compile_model(model, device, options)), calls)
    except RuntimeError as error:
        cure = "" if device == "CPU" else " Check the device, or load the model on the CPU."
        raise BackendError(
            f"OpenVINO could not load the model on {device}: {reason_of(error)}{cure}"
        ) from error


def _read(path: Path) -> Any:
    try:
        model = _core().read_model(str(path))
    except RuntimeError as error:
        is_old = ov.get_version().startswith("2022")
        cure = "OpenVINO 2022 needs target=ir_myriad." if is_old else "Convert the model again."
        message = f"{path} cannot be read: {reason_of(error)} {cure}"
        raise TfzooError(message) from error
    if not any(port.get_element_type() == ov.Type.f16 for port in model.inputs):
        return model
    steps = import_module("openvino.preprocess").PrePostProcessor(model)
    for ports, side in ((model.inputs, steps.input), (model.outputs, steps.output)):
        for index, port in enumerate(ports):
            if port.get_element_type() == ov.Type.f16:
                side(index).tensor().set_element_type(ov.Type.f32)
    return steps.build()


def _check_device(device: str) -> None:
    family = device.split(".")[0]
    if not any(name.split(".")[0] == family for name in _core().available_devices):
        cure = " Its plugin is in Intel's archive of OpenVINO 2022.3.1 or 2022.3.2."
        raise TfzooError(
            f"OpenVINO {ov.get_version()} finds no {device} device, only "
            f"{', '.join(_core().available_devices)}.{cure if family == 'MYRIAD' else ''}"
        )


def port_names(xml: Path) -> tuple[list[str], list[str]]:
    """Returns the names that a blob of this IR gives its inputs and its outputs."""
    model = _core().read_model(str(xml))
    producers = [result.input_value(0).get_node() for result in model.get_results()]
    return (
        [node.get_friendly_name() for node in model.get_parameters()],
        [node.get_friendly_name() for node in producers],
    )


def open_part(folder: Path, part: dict[str, Any], device: str | None) -> PartRunner:
    model, calls = _read(folder / part["model"]), part.get("calls", 1)
    if device in (None, "CPU") or part["place"] == "host":
        return compile_for_cpu(model, calls)
    # The Myriad plugin takes these without listing them, and they keep the blob right.
    options = part.get("myriad_options", {}) if str(device).startswith("MYRIAD") else {}
    return _compile(model, str(device), options, calls)


def open_engine(
    folder: Path, runtime: dict[str, Any], device: str | None
) -> Callable[[Arrays], Arrays]:
    if device not in (None, "CPU"):
        _check_device(str(device))
    run = chained(runtime, lambda part: open_part(folder, part, device))

    def run_within_32_bits(feeds: Arrays) -> Arrays:
        for name, array in feeds.items():
            if array.dtype == np.int64 and (array != array.astype(np.int32)).any():
                raise InputNotTaken(
                    f"{name} holds integers beyond 32 bits, which OpenVINO would cut short. "
                    "Convert with target=frozen_pb, which TensorFlow runs."
                )
        return run(feeds)

    return run_within_32_bits
