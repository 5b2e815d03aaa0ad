"""Finds the inputs that are pictures, and how each stands to a camera's pixels."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.lowering.draft import Lowered
from tfzoo.passes.base import Report
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.doubt import Doubt
from tfzoo.tasks import registry as tasks
from tfzoo.tasks.pictures.questions import pixel_scale
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.pictures.layout import Layout
from tfzoo_runtime.pixels import WHITE, Pixels
from tfzoo_runtime.ports import Input
from tfzoo_runtime.scaling import Scaling, stated_scaling

_MOST_CLIPPED = 0.02  # of a real sample's values


@dataclass(frozen=True)
class Picture:
    """An input that the result takes as a frame."""

    port: Input  # with its shape on the device
    layout: Layout
    pixels: Pixels
    is_bgr: bool  # in the source
    doubt: Doubt | None  # about the mean and the scale


def take(draft: Lowered, pictures: list[Picture], report: Report, in_bytes: bool = False) -> None:
    """Makes the model take one picture a call. With `in_bytes`, its result takes whole pixels."""
    frozen, config = draft.frozen, draft.config
    for each in pictures:
        if each.doubt:
            report.ask(each.doubt)
    ports = {each.port.tensor: each.port for each in pictures}
    floats = [each for each in pictures if each.port.dtype.startswith("float") and in_bytes]
    draft.inputs = [ports.get(port.tensor, port) for port in frozen.inputs]
    metadata = replace(frozen.metadata, pixels={p.port.tensor: asdict(p.pixels) for p in floats})
    draft.frozen = replace(frozen, inputs=draft.inputs, metadata=metadata)
    _require_fit([p for p in floats if not (p.doubt and config.strict)], draft.frozen, config)


def find(
    frozen: FrozenModel, config: Config, otherwise: str, normalise: bool = True
) -> list[Picture]:
    """Returns each input of four axes that holds pictures, or else a sole input that could.

    `otherwise` is the setting for a model without any. Unless the result is to `normalise` its
    pictures, their mean and scale do not matter.
    """
    task = tasks.entry_of(config.model.processing)
    if not task.reads_pictures:
        raise TfzooError(
            f"A camera gives pictures, and a model of the task {task.name} takes other inputs. "
            f"Use {otherwise}."
        )
    state = {entry["input"] for entry in frozen.metadata.state}
    fed = [p for p in frozen.inputs if p.tensor not in {*state, *frozen.metadata.defaults}]
    fitting = [(port, layout) for port in fed if (layout := _layout_of(port))]
    plain = [(port, layout) for port, layout in fitting if len(_shape_of(port) or ()) == 4]
    if not plain and not len(fitting) == len(fed) == 1:
        shapes = listing(f"{port.tensor} {port.dtype} {_shape_of(port)}" for port in fed)
        raise TfzooError(
            "A camera's frames need an input that holds grey or RGB pictures, and this model "
            f"takes {shapes}. Name the picture's tensor in model.inputs, or use {otherwise}."
        )
    return [_picture(*each, frozen, config, normalise) for each in plain or fitting]


def _shape_of(port: Input) -> list[int] | None:
    return port.device_shape or port.shape


def _layout_of(port: Input) -> Layout | None:
    layout = None if port.dtype in ("string", "bool") else Layout.of(_shape_of(port))
    return layout if layout and 1 not in (layout.height, layout.width) else None


def _picture(
    port: Input, layout: Layout, frozen: FrozenModel, config: Config, normalise: bool
) -> Picture:
    port = replace(port, device_shape=_one_frame(port, layout))
    options = config.model.processing_options
    (mean, scale), doubt = Scaling.to_range((0, WHITE)), None
    if normalise and port.dtype.startswith("float"):
        (mean, scale), doubt = _scaling(port, frozen, config)
    if max(mean.size, scale.size) > layout.channels:
        raise TfzooError(f"{port.tensor} is grey. Give one mean and one scale in model.image.")
    is_bgr = options.get("channels") == "bgr"
    means, scales = (
        np.broadcast_to(each, layout.channels)[:: -1 if is_bgr else 1].astype(float).tolist()
        for each in (mean, scale)
    )
    return Picture(port, layout, Pixels(means, scales, layout.channels_first), is_bgr, doubt)


def _one_frame(port: Input, layout: Layout) -> list[int]:
    """Returns the input's shape for one picture, or raises an error with the setting it lacks."""
    given = _shape_of(port) or [-1, -1, -1, layout.channels]
    shape = list(given) if layout.batch is None else [1, *given[1:]]
    if len(shape) == 4 and not layout.channels_first:
        shape[3] = layout.channels
    if -1 not in shape and layout.batch in (None, -1, 1):
        return shape
    example = ", ".join(str(size if size > 0 else 224) for size in shape)
    entry = f'{{tensor: "{port.tensor}", shape: [{example}]}}'
    raise TfzooError(
        f"A camera gives one picture of a fixed size, and {port.tensor} takes {_shape_of(port)}. "
        f"Give such a shape, as in 'model.inputs=[{entry}]'."
    )


def _scaling(port: Input, frozen: FrozenModel, config: Config) -> tuple[Scaling, Doubt | None]:
    """Returns the mean and the scale, with a doubt unless they are stated.

    The result keeps them for good, so the training statistics alone are not enough.
    """
    facts = vars(frozen.metadata)
    if stated := stated_scaling(port, config.model.processing_options, facts):
        return stated, None
    doubt = pixel_scale(port, facts)
    return Scaling(*map(np.array, doubt.alternatives[0].values.values())), doubt


def _require_fit(pictures: list[Picture], adapted: FrozenModel, config: Config) -> None:
    """Refuses a scaling under which an input's `range`, or a real sample, is no picture."""
    dataset = open_dataset(adapted, config, whole_pixels=False)
    inputs = [replace(port, shape=_shape_of(port)) for port in adapted.inputs]
    sample = dataset.sample(0, inputs) if pictures and dataset.size is not None else {}
    for each in pictures:
        name, (low, high) = each.port.tensor, each.pixels.bounds()
        if name in sample:
            pixels = each.pixels.of(sample[name])
            fits = float(np.mean((pixels < -1) | (pixels > WHITE + 1))) <= _MOST_CLIPPED
            seen, where = (sample[name].min(), sample[name].max()), dataset.description
        elif each.port.range:
            margin = (high - low) / 4
            seen, where = (min(each.port.range), max(each.port.range)), "its `range`"
            fits = low - margin <= seen[0] and seen[1] <= high + margin
        else:
            continue
        if not fits:
            raise TfzooError(
                f"From a camera, {name} would get values from {low:.3g} to {high:.3g}, but in "
                f"{where} it has {seen[0]:.3g} to {seen[1]:.3g}. Set model.image.mean and "
                "model.image.scale as in training: the network gets (pixel - mean) / scale."
            )
