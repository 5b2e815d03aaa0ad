"""A result folder as a function from input tensors to output tensors."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo_runtime import emulated, oak
from tfzoo_runtime.blob.file import looks_like_blob
from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing, missing_library
from tfzoo_runtime.integrity import warn_of_changed_files
from tfzoo_runtime.outputs import Outputs
from tfzoo_runtime.pixels import Pixels
from tfzoo_runtime.ports import Input, Port, as_input, warn_if_outside, with_port
from tfzoo_runtime.window import Window

DESCRIPTION = "model.json"
FORMAT = 1
EMULATOR = "emulator"
OAK = "OAK"
MOST_EMULATED_CALLS = 4  # of one part, while tfzoo checks a result
_LIBRARIES = {"onnx": "ONNX Runtime", "tflite": "LiteRT", "openvino": "OpenVINO"}  # by engine


def write_description(folder: Path, **description: Any) -> None:
    text = json.dumps({"format": FORMAT, **description}, indent=1)
    (folder / DESCRIPTION).write_text(text + "\n", encoding="utf-8")


class Description:
    """What a result takes and gives, known without loading its weights."""

    def __init__(self, folder: Path) -> None:
        description = _read_description(folder)
        self.folder = folder
        self.inputs = [Input(**port) for port in description["inputs"]]
        self.outputs = [Port(**port) for port in description["outputs"]]
        self.processing: str | None = description["processing"]
        self.processing_options: dict[str, Any] = description["processing_options"]
        self.facts: dict[str, Any] = description["facts"]
        runtime = self.runtime = description["runtime"]
        self.window = Window(**runtime["window"]) if "window" in runtime else None

    @property
    def library(self) -> str:
        """The name of the library that runs the result."""
        return _LIBRARIES.get(self.runtime["engine"], "TensorFlow")


class Model(Description):
    """Call it with arrays keyed by the source graph's tensor names.

    A model with one input also takes a bare array. The names in the source's serving signature
    stand for their tensors. A stateful model carries its state from call to call, until `reset`,
    unless the call gives that state itself. An input with a default may be left out.

    On the emulator, `most_calls` limits how many calls of one part are emulated.
    """

    def __init__(
        self, folder: Path, device: str | None = None, most_calls: int | None = None
    ) -> None:
        warn_of_changed_files(folder)
        super().__init__(folder)
        self.reset()
        self._run = _open_engine(folder, self.runtime, device, most_calls)

    def reset(self) -> None:
        """Puts a stateful model's state back to what the checkpoint saved."""
        self.state = {entry["input"]: entry["initial"] for entry in self.facts.get("state", ())}

    def __call__(self, inputs: Mapping[str, Any] | Any) -> dict[str, np.ndarray]:
        ports = self._fed_ports
        # The usual call names each tensor, and needs no search for other names or for defaults.
        is_plain = type(inputs) is dict and inputs.keys() == ports.keys()
        given = inputs if is_plain else self._completed(inputs)
        feeds = {tensor: as_input(port, given[tensor]) for tensor, port in ports.items()}
        for tensor, pixels in self.pixels.items():
            pixels.refuse_if_far(tensor, feeds[tensor])
        for port in self._ranged_ports:
            warn_if_outside(port, feeds[port.tensor])
        results = self.window.run(self._run, feeds) if self.window else self._run(feeds)
        arrays = {name: np.asarray(results[name], dtype) for name, dtype in self._dtypes.items()}
        for entry in self.facts.get("state", ()):
            self.state[entry["input"]] = arrays[entry["output"]].copy()
        return Outputs(arrays, self._output_names) if self._output_names else arrays

    @cached_property
    def pixels(self) -> dict[str, Pixels]:
        """The inputs that a blob takes as a camera's bytes, each with how it maps to those."""
        return {name: Pixels(**each) for name, each in self.facts.get("pixels", {}).items()}

    @cached_property
    def _fed_ports(self) -> dict[str, Input]:
        ports = self.window.ports(self.inputs, -1) if self.window else self.inputs
        return {port.tensor: port for port in ports}

    @cached_property
    def _ranged_ports(self) -> list[Input]:
        """The inputs that could be given a value outside the range that was verified."""
        ports = [port for port in self.inputs if port.range and port.tensor not in self.pixels]
        return [port for port in ports if (port.dtype, port.range) != ("uint8", [0, 255])]

    @cached_property
    def _dtypes(self) -> dict[str, np.dtype | None]:
        """Each output's dtype in the source. Text stays as the engine gives it."""
        return {p.tensor: None if p.dtype == "string" else np.dtype(p.dtype) for p in self.outputs}

    @cached_property
    def _output_names(self) -> dict[str, str]:
        return self._signature("outputs")

    @property
    def _defaults(self) -> dict[str, Any]:
        return dict(self.facts.get("defaults", {}))

    def _completed(self, inputs: Mapping[str, Any] | Any) -> dict[str, Any]:
        """Returns a value for every input, by its tensor."""
        given = {**self._defaults, **self.state, **self._by_tensor(inputs)}
        wanted = list(self._fed_ports)
        pinned = self.facts.get("pinned", {})
        for name in given:
            if name in pinned:
                _require_pinned_value(name, given[name], pinned[name])
            elif name not in wanted and name not in self.facts.get("unused_inputs", ()):
                raise TfzooError(
                    f"The model has no input {name}.{did_you_mean(name, wanted)} "
                    f"It takes {listing(wanted, 20)}."
                )
        if missing := [name for name in wanted if name not in given]:
            raise TfzooError(f"No value was given for {listing(missing, 20)}. Feed every input.")
        return given

    def _by_tensor(self, inputs: Mapping[str, Any] | Any) -> dict[str, Any]:
        tensors = [port.tensor for port in self.inputs]
        if not isinstance(inputs, Mapping):
            fed = [tensor for tensor in tensors if tensor not in self.state]
            fed = [tensor for tensor in fed if tensor not in self._defaults] or fed
            if len(fed) != 1:
                raise TfzooError(
                    f"The model has {len(fed)} inputs, so a bare array is not enough. "
                    f"Give a dict with the keys {listing(fed, 20)}."
                )
            return {fed[0]: inputs}
        names = self._signature("inputs")
        given = {}
        for name, value in inputs.items():
            tensor = names.get(name, with_port(name))
            if tensor in given:
                raise TfzooError(f"{tensor} is given twice, under two names. Give it once.")
            given[tensor] = value
        return given

    def _signature(self, side: str) -> dict[str, str]:
        """Returns the tensor for each of the signature's names of "inputs" or "outputs"."""
        return dict(self.facts.get("signature", {}).get(side, {}))


def load(folder: str | os.PathLike[str], device: str | None = None) -> Model | emulated.BlobModel:
    """Opens a result of any target, or a `.blob` file.

    A result computes in float32 on the CPU unless given a device: "emulator", "OAK", or one of
    OpenVINO's, such as "MYRIAD". A blob runs on the emulator.
    """
    path = Path(folder).expanduser()
    if not looks_like_blob(path):
        return Model(path, device)
    if device not in (None, "CPU") and not _is_emulator(device):
        raise TfzooError(
            f"A blob by itself runs only on the emulator. For {device}, give the result's folder."
        )
    return emulated.BlobModel(path)


def _open_engine(
    folder: Path, runtime: dict[str, Any], device: str | None, most_calls: int | None
) -> Callable[[Arrays], Arrays]:
    try:
        if _is_emulator(device):
            return emulated.open_engine(folder, runtime, most_calls)
        if device is not None and device.upper() == OAK:
            return oak.open_engine(folder, runtime)
        return import_module(_engine_module(runtime["engine"])).open_engine(folder, runtime, device)
    except ModuleNotFoundError as error:
        raise missing_library("This result", error) from error


def _require_pinned_value(name: str, given: Any, value: Any) -> None:
    """Lets a caller feed a flag or a rate as its authors did, unless that would be ignored."""
    if value is not None and np.any(
        np.asarray(given, str if isinstance(value, str) else None) != value
    ):
        raise TfzooError(
            f"{name} is built into this result as {value!r}, so it cannot be {given!r}. Leave it "
            "out, or convert again with it in model.constants or model.inputs."
        )


def _is_emulator(device: str | None) -> bool:
    return device is not None and device.lower() == EMULATOR


def require_cpu(device: str | None) -> None:
    if device is not None and device.upper() != "CPU":
        raise TfzooError(f"Only IR runs on {device}. Convert with target=ir or target=ir_myriad.")


def _engine_module(engine: str) -> str:
    """An engine is a module of this package, or one that a target brings along."""
    return engine if engine.startswith("tfzoo.targets.") else f"tfzoo_runtime.{engine}"


def _has_engine(engine: str) -> bool:
    try:
        return find_spec(_engine_module(engine)) is not None
    except ModuleNotFoundError:  # its package is missing too
        return False


def _read_description(folder: Path) -> dict[str, Any]:
    path = folder / DESCRIPTION
    if not path.is_file():
        raise TfzooError(
            f"{folder} holds no tfzoo result ({DESCRIPTION} is missing). "
            "Give the folder that a successful run named."
        )
    try:
        description: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        known = description["format"] <= FORMAT and _has_engine(description["runtime"]["engine"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise TfzooError(f"{path} is damaged. Convert the model again.") from error
    if not known:
        raise TfzooError(f"{folder} was written by a newer tfzoo. Upgrade tfzoo to open it.")
    return description
