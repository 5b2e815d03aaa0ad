"""Makes a TFLite file take its picture as the libraries of a Coral and of a phone feed it."""

from dataclasses import asdict

import numpy as np

from tfzoo.config.schema import Config
from tfzoo.graph import Tensor
from tfzoo.graph.builder import Builder
from tfzoo.lowering import pictures
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.options import DeviceOptions
from tfzoo.lowering.pictures import Picture
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.frozen import FrozenModel
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.frame import Frame
from tfzoo_runtime.pictures.layout import Layout
from tfzoo_runtime.pixels import WHITE
from tfzoo_runtime.scaling import stated_scaling

_OTHERWISE = "target=tflite"
_MIDDLE = 128.0  # the mean and the scale that pycoral's examples assume
_LUMA = [[0.299], [0.587], [0.114]]  # Pillow's weights for grey


@Pass.define("frame_input", Phase.ADAPTING, exact=True)
def take_one_picture(draft: Lowered, report: Report) -> None:
    if picture := _picture(draft.frozen, draft.config):
        pictures.take(draft, [picture], report)


@Pass.define("frame_input", Phase.LOWERING, exact=True)
def convert_pixels(draft: Lowered, report: Report) -> None:
    """Those libraries give RGB, with one mean and one scale. A first layer does the rest."""
    if not (picture := _picture(draft.frozen, draft.config)):
        return
    port, layout, pixels = picture.port, picture.layout, picture.pixels
    shape, mean, scale = list(port.device_shape or ()), pixels.mean[0], pixels.scale[0]
    is_converted = not _is_plain(picture, draft.config)
    if is_converted:
        shape, mean, scale = [1, layout.height, layout.width, 3], _MIDDLE, _MIDDLE
        graph, old = draft.graph, draft.graph[port.placeholder]
        graph.rename(old, f"{port.placeholder}/converted")
        rgb = graph.placeholder(port.placeholder, np.dtype(np.float32), shape)
        graph.become_identity(old, _converted(Builder(graph, old.name), rgb, picture))
        report.fixed([port.placeholder], "The file takes RGB, and its first layer converts that.")
    frame = Frame(port.tensor, shape, mean, scale, pixels, picture.is_bgr, is_converted)
    draft.runtime["frame"] = asdict(frame)


def _picture(frozen: FrozenModel, config: Config) -> Picture | None:
    device = DeviceOptions.of(config.target).device
    if device is None or (device == "coral" and not _is_known_picture(frozen, config)):
        return None
    found = pictures.find(frozen, config, _OTHERWISE)
    if len(frozen.inputs) > 1:
        raise TfzooError(
            f"MediaPipe feeds one picture, and this model takes "
            f"{listing(port.tensor for port in frozen.inputs)}. Pin the others with "
            f"model.constants, or use {_OTHERWISE}."
        )
    return found[0]


def _is_known_picture(frozen: FrozenModel, config: Config) -> bool:
    """A Coral also runs other models, whose inputs take the range that calibration finds."""
    model, (port, *others) = config.model, frozen.inputs
    shape = port.device_shape or port.shape
    if others or not tasks.entry_of(model.processing).reads_pictures or not Layout.of(shape):
        return False
    is_stated = stated_scaling(port, model.processing_options, vars(frozen.metadata)) is not None
    return bool(model.processing or len(shape or ()) == 4) and (is_stated or port.dtype == "uint8")


def _is_plain(picture: Picture, config: Config) -> bool:
    """Returns whether the libraries can feed the source's own input."""
    layout, pixels = picture.layout, picture.pixels
    is_rgb = layout.batch is not None and layout.channels == 3 and not layout.channels_first
    takes_grey = layout.channels == 1 and DeviceOptions.of(config.target).device == "coral"
    return (
        ((is_rgb and not picture.is_bgr) or takes_grey)
        and picture.port.dtype in ("float32", "float64", "uint8")
        and len(set(pixels.mean)) == len(set(pixels.scale)) == 1
        and 0 <= pixels.mean[0] <= WHITE  # it becomes the zero point of a byte
        and pixels.scale[0] > 0
    )


def _converted(add: Builder, rgb: Tensor, picture: Picture) -> Tensor:
    """Returns the source's values. One convolution orders, mixes and scales the channels."""
    layout, pixels, dtype = picture.layout, picture.pixels, np.dtype(picture.port.dtype)
    mixing = np.array(_LUMA) if layout.channels == 1 else np.eye(3)[:: -1 if picture.is_bgr else 1]
    kernel = (mixing * _MIDDLE / pixels.scale)[None, None]
    x = add("Conv2D", rgb, kernel, strides=[1, 1, 1, 1], padding="VALID")
    x = add("BiasAdd", x, (_MIDDLE - np.array(pixels.mean)) / pixels.scale)
    if layout.channels_first:
        x = add("Transpose", x, [0, 3, 1, 2])
    x = add.reshape(x, *picture.port.device_shape or ())
    return x if dtype.kind == "f" else add.cast(add("Round", x), dtype.type)
