"""Makes a fixed window give a shorter sequence the outputs that the source gives it.

Zeros in the padding do not stay zero past the first layer, so they are restored before each
convolution. Whether that is needed, and enough, is tried against the model with its time open.
"""

from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.data.synthetic import Synthetic
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.graph.openvino import Model, Node, constant, is_static, kind, redirect, shape
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.openvino.convert import to_openvino
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.errors import BackendError
from tfzoo_runtime.openvino import compile_for_cpu
from tfzoo_runtime.ov import ops
from tfzoo_runtime.ports import Input
from tfzoo_runtime.window import FRAME_COUNT, Arrays, Window

_TOLERANCE = 1e-4


class _Trial(NamedTuple):
    feeds: Arrays
    expected: list[np.ndarray]


def fixed_window(source: list[Input], inputs: list[Input]) -> Window | None:
    """Returns the one sequence whose length the source leaves open, and `inputs` fix."""
    pinned = [
        Window(new.tensor, new.shape[1])
        for old, new in zip(source, inputs, strict=True)
        if old.shape and new.shape and len(old.shape) == 3 and old.shape[1] == -1 != new.shape[1]
    ]
    return pinned[0] if len(pinned) == 1 else None


@Pass.define("window_masks", Phase.LOWERING, exact=True)
def fit(draft: Lowered, report: Report) -> None:
    """Tells the engine how to pad shorter input, if that is exact. It may add masks."""
    if not (window := fixed_window(draft.frozen.inputs, draft.inputs)):
        return
    if exact := _fitted(draft, window, report):
        draft.runtime["window"] = asdict(exact)
        return
    for count in draft.model.get_parameters()[len(draft.inputs) :]:
        redirect(count, constant(np.array([window.frames], np.int32)))
        draft.model.remove_parameter(count)


def _fitted(draft: Lowered, window: Window, report: Report) -> Window | None:
    if not (studied := _study(draft.frozen, draft.config, draft.inputs, window)):
        return None
    window, trials = studied
    if (exact := _exact(draft.model, window, trials)) is None:
        masked = draft.model.clone()
        layers = _add_masks(masked, window.frames)
        if layers and (exact := _exact(masked, window, trials)):
            draft.model = masked
            report.fixed(layers, "the padding is set to zero before each, as the source has none")
    report.note(
        f"tfzoo.load pads a shorter {window.tensor}, and gives the source's outputs for it."
        if exact
        else f"Padding {window.tensor} changes this model's outputs, so tfzoo.load adds none."
    )
    return exact


def _study(
    frozen: FrozenModel, config: Config, inputs: list[Input], window: Window
) -> tuple[Window, list[_Trial]] | None:
    """Returns the window with its stride, and what the model gives for some short inputs."""
    synthetic = Synthetic(frozen, config.model, config.verify.seed)

    def trial(frames: int) -> _Trial:
        feeds = synthetic.sample(0, window.ports(inputs, frames))
        return _Trial(feeds, source(list(feeds.values())))

    try:
        free = window.ports(inputs, -1)
        source = compile_for_cpu(to_openvino(frozen.graph, free, frozen.output_names))
        lengths = {each.shape[1] if each.ndim > 2 else 0 for each in trial(window.frames).expected}
        if len(lengths) > 1 or not min(lengths) or window.frames % min(lengths):
            return None
        stride = window.frames // min(lengths)
        half = min(lengths) // 2 * stride
        # Each remainder by the stride is tried, since SAME padding depends on it.
        trials = [trial(frames) for frames in (stride, *range(half + 1, half + stride + 1))]
    except (BackendError, NoSample):  # the model itself takes no such lengths
        return None
    rounding = trials[0].expected[0].shape[1] * stride
    return replace(window, stride=stride, rounding=rounding), trials


def _exact(model: Model, window: Window, trials: list[_Trial]) -> Window | None:
    runner, count = compile_for_cpu(model), len(model.get_parameters())

    def engine(feeds: Arrays) -> Arrays:
        return {str(i): value for i, value in enumerate(runner(list(feeds.values())[:count]))}

    def holds(candidate: Window) -> bool:
        return all(
            all(map(_agree, candidate.run(engine, feeds).values(), expected))
            for feeds, expected in trials
            if feeds[window.tensor].shape[1] % candidate.step == 0
        )

    candidates = window, replace(window, aligned=True), replace(window, step=window.stride)
    return next(filter(holds, candidates), None)


def _agree(actual: np.ndarray, expected: np.ndarray) -> bool:
    limit = _TOLERANCE * np.abs(expected).max(initial=0)
    return actual.shape == expected.shape and np.allclose(actual, expected, 0, limit)


def _add_masks(model: Model, frames: int) -> list[str]:
    """Zeroes the padding before each layer that reads neighbouring frames, and returns those.

    The number of real frames becomes the model's last input.
    """
    count = model.get_parameters()[-1]
    if count.get_friendly_name() != FRAME_COUNT:  # a backward loop may have needed it already
        count = ops.parameter([1], np.int32, name=FRAME_COUNT)
        model.add_parameters([count])
    masks: dict[tuple[int, ...], Node] = {}
    layers = []
    for node in model.get_ordered_ops():
        if (axis := _time_axis(node, frames)) is None:
            continue
        data = node.input_value(0)
        sizes = tuple(size if index == axis else 1 for index, size in enumerate(shape(data)))
        if sizes not in masks:
            starts = np.arange(0, frames, frames // sizes[axis], dtype=np.int32).reshape(sizes)
            masks[sizes] = ops.convert(ops.less(constant(starts), count), np.float32)
        masked = ops.multiply(data, masks[sizes], name=f"{node.get_friendly_name()}/masked")
        node.input(0).replace_source_output(masked.output(0))
        layers.append(node.get_friendly_name())
    return layers


def _time_axis(node: Node, frames: int) -> int | None:
    """Returns the time axis of a layer that reads neighbouring frames. Trials check the guess."""
    if kind(node) == "Pad" and is_static(node):  # a dilated convolution's own padding
        before, after = shape(node.input_value(0)), shape(node.output(0))
        grown = (a for a, size in enumerate(before) if size < after[a] and frames % size == 0)
        return max(grown, key=before.__getitem__, default=None)
    if kind(node) not in ("Convolution", "GroupConvolution") or not is_static(node):
        return None
    data, kernel = shape(node.input_value(0)), shape(node.input_value(1))
    wide = [a for a in range(2, len(data)) if kernel[a - len(data)] > 1 and frames % data[a] == 0]
    return max(wide, key=data.__getitem__, default=None)
