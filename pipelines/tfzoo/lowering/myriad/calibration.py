"""Chooses the inputs on which FP16's ranges are measured.

Synthetic values lie between 0 and 1 where nothing tells an input's range, yet the model may well be
meant for pixels. The result is then made safe for those too, or it carries a doubt.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tfzoo.config.model import ModelConfig
from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.data.dataset import Sample
from tfzoo.data.range_answers import range_answer
from tfzoo.data.value_ranges import is_known
from tfzoo.graph import Graph
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.ranges import Measurement, Peaks, highest
from tfzoo.lowering.myriad.rescale import can_rescale, overflow, spans_too_much
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import listing
from tfzoo_runtime.ports import Input

# Besides 0 to 1: either sign, pixels, and pixels less their mean.
_USUAL_RANGES = ((-1, 1), (0, 255), (-128, 128))
_HIDES_VALUES = {"Conv2D", "Conv3D", "DepthwiseConv2dNative", "MatMul", "Shape", "Size"}


Span = tuple[float, float]
# For each usual range that the device cannot hold, the first layer that overflows. It is None
# where float32 fails too, so that the model cannot be meant for that range.
Unfit = dict[Span, str | None]


@dataclass(frozen=True)
class Calibration:
    samples: list[Sample]
    guessed: list[str]  # the inputs whose range is a guess
    widened: list[Sample]  # the first sample, with those inputs in each of the usual ranges
    answer: Callable[[Iterable[str], Span], Alternative]  # gives inputs a range

    def doubts(self, findings: list[Unfit]) -> list[Doubt]:
        """Returns the question for the guessed ranges, if the device cannot hold a usual one."""
        unfit = {span for each in findings for span in each}
        layers = (layer for each in findings for layer in each.values() if layer)
        if (layer := next(layers, None)) is None:
            return []
        text = (
            f"Nothing tells the range of {listing(self.guessed)}, so FP16 was checked on values "
            f"from 0 to 1. With some usual ones, such as pixels, the layer {layer} overflows on "
            "the device."
        )
        fitting = [
            self.answer(self.guessed, span)
            for span in ((0, 1), *_USUAL_RANGES)
            if span not in unfit
        ]
        otherwise = "Put in the real range if it is another, or give samples through model.data."
        return [Doubt.between("fp16_range", text, fitting, otherwise)]

    def advice(self) -> str:
        """Returns a sentence for a conversion that failed on the guessed range itself."""
        return (
            f"The range of {listing(self.guessed)} is a guess of 0 to 1. Give the real one, as in "
            f"{self.answer(self.guessed, (0, 0.01))}."
        )


def choose(frozen: FrozenModel, config: Config, inputs: list[Input]) -> Calibration:
    answer = partial(range_answer, model=config.model, metadata=frozen.metadata)
    dataset = open_dataset(frozen, config)
    samples = list(dataset.calibration(inputs))
    first = samples[0]
    if dataset.size is not None:
        return Calibration(samples, [], [], answer)
    unknown = _of_unknown_range(frozen, config.model, inputs)
    sizes = {
        port.tensor: first[port.tensor].size for port in unknown if _is_unit(first[port.tensor])
    }
    # A small input beside a large one is a mask, a rate or a state, and holds no pixels.
    guessed = [name for name, size in sizes.items() if 2 * size > max(sizes.values())]
    widened = [
        first | {name: low + first[name] * (high - low) for name in guessed}
        for low, high in _USUAL_RANGES
    ]
    return Calibration(samples, guessed, widened if guessed else [], answer)


def _of_unknown_range(frozen: FrozenModel, model: ModelConfig, inputs: list[Input]) -> list[Input]:
    rng = np.random.default_rng(0)
    meaningful = tasks.for_model(model).make_inputs(inputs, rng, model.processing_options)
    coordinates = _coordinates(frozen.graph)
    return [
        port
        for port in inputs
        if port.tensor not in meaningful
        and port.placeholder not in coordinates
        and not is_known(port, frozen.metadata, model)
    ]


def _coordinates(graph: Graph) -> set[str]:
    """Returns the nodes whose values become boxes or indices without passing through a layer.

    They hold no pixels, and OpenVINO may crash on a box far outside its image.
    """
    boxes = [node.inputs[1] for node in graph.of_op("CropAndResize")]
    casts = (node for node in graph.of_op("Cast") if "int" in str(node.attr("DstT")))
    indices = [node.inputs[0] for node in casts]
    sources = graph.ancestors(boxes + indices, stop=lambda node: node.op in _HIDES_VALUES)
    return {node.name for node in sources}


def _is_unit(values: np.ndarray) -> bool:
    return values.dtype.kind == "f" and values.size > 0 and 0 <= values.min() <= values.max() <= 1


def peaks_to_guard(
    chosen: Calibration, measured: list[Measurement], device: list[Part], policy: str
) -> tuple[Peaks, Unfit]:
    """Returns the peaks that the device must hold, and the usual ranges that it cannot.

    No layer leaves the device, and no run fails, for the sake of a guess.

    `measured` has an entry for each of the samples, and then for each of the widened ones.
    """
    runs = [each.peaks for each in measured]
    peaks, widened = highest(runs[: len(chosen.samples)]), runs[len(chosen.samples) :]
    layers = [node for part in device for node in part.nodes]
    fixed = [node for node in layers if not (policy == "rescale" and can_rescale(node))]
    safe_so_far = [node for node in fixed if not overflow(node, peaks)]
    typical = peaks
    unfit: Unfit = {}
    for span, wider in zip(_USUAL_RANGES, widened, strict=False):
        if not all(map(math.isfinite, wider.values())):
            unfit[span] = None
            continue
        merged = highest([peaks, wider])
        overflowing = (node for node in safe_so_far if overflow(node, merged))
        drowned = (node for node in layers if spans_too_much(node, typical, merged))
        if layer := next(overflowing, None) or next(drowned, None):
            unfit[span] = layer.get_friendly_name()
        else:
            peaks = merged
    return peaks, unfit
