"""Which samples a job uses."""

from dataclasses import replace

from tfzoo.config.data import DataConfig
from tfzoo.config.schema import Config
from tfzoo.data.dataset import Dataset
from tfzoo.data.decoded import Decoded
from tfzoo.data.npz import NpzFile
from tfzoo.data.real import RealSamples
from tfzoo.data.synthetic import Synthetic
from tfzoo.data.whole_pixels import WholePixels
from tfzoo.passes.frozen import FrozenModel
from tfzoo.storage.cache import Cache
from tfzoo_runtime.pixels import Pixels


def open_dataset(frozen: FrozenModel, config: Config, whole_pixels: bool = True) -> Dataset:
    """Returns the user's samples if the config names any, and otherwise synthetic ones.

    Where a blob takes a picture as pixels, they are whole ones unless that is switched off.
    """
    if whole_pixels and frozen.metadata.pixels:
        pixels = {name: Pixels(**each) for name, each in frozen.metadata.pixels.items()}
        return WholePixels(open_dataset(frozen, config, whole_pixels=False), pixels)
    if frozen.uncut is not None:
        return Decoded(frozen, lambda model: _open(model, config))
    return _open(frozen, config)


def open_synthetic(frozen: FrozenModel, config: Config) -> Dataset:
    """Returns synthetic samples, even if the config names real ones."""
    model, verify = replace(config.model, data=None), replace(config.verify, inputs=None)
    return open_dataset(frozen, replace(config, model=model, verify=verify))


def _open(frozen: FrozenModel, config: Config) -> Dataset:
    synthetic = Synthetic(frozen, config.model, config.verify.seed)
    if config.verify.inputs:
        return NpzFile(config.verify.inputs, synthetic, frozen.metadata.unused_inputs)
    if data := DataConfig.of(config.model.data):
        return RealSamples(data, frozen, config.model, Cache(config.cache))
    return synthetic
