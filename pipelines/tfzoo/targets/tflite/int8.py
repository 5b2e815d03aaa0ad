"""Quantises a TFLite result with TensorFlow's quantiser."""

import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import starmap
from pathlib import Path
from typing import Any

import numpy as np

from tfzoo.targets.int8.calibration.plan import Plan
from tfzoo.targets.int8.calibration.ranges import Range
from tfzoo.targets.int8.network import Step, StepGraph, StepRole
from tfzoo.targets.int8.quantiser import FloatResult, Quantiser, StoredConstant, explained
from tfzoo.targets.tflite.convert import reason_of
from tfzoo.targets.tflite.flatbuffer import LAYERS, Flatbuffer
from tfzoo.targets.tflite.flow import flow_of, store
from tfzoo.targets.tflite.interface import Interface, compatibility
from tfzoo.targets.tflite.writer import FILE
from tfzoo.tf import tf
from tfzoo_runtime.tflite import Runner

_TOOL = "TensorFlow"
_STDERR = 2
_HEADROOM = 1.25
_MOVES = {"RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", "CONCATENATION"}
_AFTER_HEADS = _MOVES | {"LOGISTIC", "QUANTIZE", "DEQUANTIZE"}
_JOINTS = _MOVES | {
    *("RELU", "RELU6", "LEAKY_RELU", "PRELU", "HARD_SWISH", "LOGISTIC", "ADD", "MUL", "MEAN"),
    *("MAX_POOL_2D", "AVERAGE_POOL_2D", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "PAD"),
    *("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", "QUANTIZE", "DEQUANTIZE"),
}


class TfliteQuantiser(Quantiser):
    has_full_integer = True

    def __init__(self, result: FloatResult) -> None:
        self._content = (result.folder / FILE).read_bytes()
        self._interface = Interface.of(self._content)
        model = Flatbuffer(self._content)
        self._plan = Plan(flow_of(model), _observed(self._content, result), result.sample_count)
        self._kinds = {model.name(each): model.kind(each) for each in model.operators}
        self._is_detector = result.is_detector
        self.has_learnt_ranges = bool(model.of_kind("QUANTIZE"))
        self.network = StepGraph([_step(model, each) for each in model.operators])

    def write(self, layers: Collection[str], folder: Path) -> None:
        self._write(self.network.with_joints(layers), folder, full_integer=False)

    def write_full_integer(self, folder: Path) -> None:
        chosen = self._detectors_network() if self._is_detector else set(self.network.steps)
        self._write(chosen, folder, full_integer=True)

    def prepare(self, model: Flatbuffer, full_integer: bool) -> dict[str, Any]:
        """Makes the last edits before the model is quantised, and returns the types of its ends."""
        if not full_integer:
            return {}
        return {
            "input_data_type": tf.uint8 if model.take_pixels_as_floats() else tf.int8,
            "output_data_type": tf.float32 if self._is_detector else tf.int8,
        }

    def _detectors_network(self) -> set[str]:
        """Returns all but the decoding and suppression of boxes, which 8 bits are too few for."""
        chosen = self.network.with_joints(self.network.layers)
        before_layers: set[str] = set()
        for name, step in self.network.steps.items():
            if name not in chosen and before_layers.issuperset(step.inputs):
                before_layers.add(name)
            elif self._kinds[name] in _AFTER_HEADS and chosen.issuperset(step.inputs):
                chosen.add(name)
        return chosen | {name for name in before_layers if self.network.layers_after.get(name)}

    def _write(self, chosen: set[str], folder: Path, full_integer: bool) -> None:
        from tensorflow.lite.python.convert import mlir_quantize

        model = Flatbuffer(self._content)
        store(model, self._plan.weights(chosen))
        for tensor, limits in self._plan.ranges.items():
            model.set_range(int(tensor), limits)
        _add_headroom(model, self.network.last_layers)
        _use_learnt_ranges(model, chosen)
        ends = self.prepare(model, full_integer)
        in_float = (each for each in model.operators if model.name(each) not in chosen)
        denied = [name for each in in_float for name in model.output_names(each)]
        with explained(_TOOL), _errors_from_log():
            content = mlir_quantize(
                model.content(),
                denylisted_nodes=denied,
                # TFLite 2.9 and older load such a layer, and compute a constant.
                disable_per_channel_for_dense_layers=True,
                **ends,
            )
        (folder / FILE).write_bytes(self._interface.given_to(content))

    def constants(self, folder: Path) -> Iterator[StoredConstant]:
        return starmap(StoredConstant, Flatbuffer((folder / FILE).read_bytes()).real_constants())

    def sections(self, folder: Path) -> dict[str, Any]:
        return compatibility((folder / FILE).read_bytes())


def _observed(content: bytes, result: FloatResult) -> Iterator[dict[str, np.ndarray]]:
    """Yields the values of all tensors of floats, for each sample."""
    model, file = Flatbuffer(content), result.folder / "observed.tflite"
    names = list(map(str, model.give_all_floats()))
    file.write_bytes(model.content())
    run = Runner(file)
    for sample in result.samples():
        values = run([sample[name] for name in result.runtime["inputs"]])
        yield dict(zip(names, values, strict=True))


def _add_headroom(model: Flatbuffer, last_layers: Collection[str]) -> None:
    """Widens the last layers' ranges, so that a score may exceed all that calibration saw."""
    widened: set[str] = set()
    for operator in model.operators:
        name, result = model.name(operator), operator.outputs[0]
        follows = model.kind(operator) in _MOVES and widened.intersection(model.producers(operator))
        if (name in last_layers or follows) and (measured := model.measured_range(result)):
            model.set_range(result, Range(_HEADROOM * measured.low, _HEADROOM * measured.high))
            widened.add(name)


def _use_learnt_ranges(model: Flatbuffer, chosen: set[str]) -> None:
    """Gives each learnt range to the op before its rounding, which in INT8 rounds by itself."""
    for rounding in model.of_kind("QUANTIZE"):
        (unrounded,), (levels,) = rounding.inputs, rounding.outputs
        learnt, readers = model.range_of_levels(levels), model.readers(levels)
        for tensor in (unrounded, *(reader.outputs[0] for reader in readers)):
            model.set_range(tensor, learnt)
        maker = model.makers.get(unrounded)
        while maker and model.kind(maker) in ("RESHAPE", "TRANSPOSE"):
            model.set_range(maker.inputs[0], learnt)  # the converter moves a rounding past these
            maker = model.makers.get(maker.inputs[0])
        if model.name(maker or rounding) in chosen:
            for operator in (*readers, rounding):
                model.bypass(operator, unrounded)


@contextmanager
def _errors_from_log() -> Iterator[None]:
    """Catches what the quantiser's native code prints, since its exceptions are blank."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        terminal = os.dup(_STDERR)
        os.dup2(log.fileno(), _STDERR)
        try:
            yield
        except RuntimeError as error:
            log.seek(0)
            complaint = next((line for line in log if "error: " in line), str(error))
            raise RuntimeError(reason_of(RuntimeError(complaint))) from error
        finally:
            os.dup2(terminal, _STDERR)
            os.close(terminal)


def _step(model: Flatbuffer, operator: Any) -> Step:
    name, kind = model.name(operator), model.kind(operator)
    role = StepRole.JOINT if kind in _JOINTS else StepRole.OTHER
    if kind in LAYERS and model.is_constant(operator.inputs[1]):
        role = StepRole.LAYER
    fused_nodes = name.split(";")
    return Step(name, role, model.producers(operator), fused_nodes)
