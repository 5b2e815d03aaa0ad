"""What is open about the data of an INT8 result, which is known before any slow work."""

from tfzoo.config.data import DataConfig
from tfzoo.config.schema import Config
from tfzoo.data.input_watch import InputWatch
from tfzoo.data.range_answers import range_answer
from tfzoo.data.real import RealSamples
from tfzoo.data.spread import spread
from tfzoo.lowering.options import PrecisionOptions
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.storage.cache import Cache
from tfzoo.targets.int8 import split

_WATCHED = 16  # samples


def about_the_data(frozen: FrozenModel, config: Config) -> list[Doubt]:
    data = DataConfig.of(config.model.data)
    assert data is not None
    samples = RealSamples(data, frozen, config.model, Cache(config.cache))
    options = PrecisionOptions.of(config.target)
    return [*_too_few(samples.size, options), *_on_another_scale(samples, frozen, config)]


def _too_few(size: int, options: PrecisionOptions) -> list[Doubt]:
    count, wanted = len(split.held_out(size, options.calibration_samples)), options.min_held_out
    if count >= wanted or size < 2:  # quantising refuses a single sample
        return []
    text = f"model.data leaves only {count} of its samples to evaluate INT8, which may hide a loss."
    accept = Alternative.of("accept so few", {"target.min_held_out": count})
    otherwise = f"Or give at least {2 * wanted} samples like those that the model will meet."
    return [Doubt.between("int8_samples", text, [accept], otherwise)]


def _on_another_scale(samples: RealSamples, frozen: FrozenModel, config: Config) -> list[Doubt]:
    """Doubts arrays that were saved before their scaling, or after the graph's own.

    Ranges from them clip the real inputs, and an evaluation on the same arrays cannot show that.
    """
    watch = InputWatch(vars(frozen.metadata))
    for number in spread(range(samples.size), _WATCHED):
        watch.see(samples.sample(number, frozen.inputs))
    stated = {port.tensor for port in frozen.inputs if port.range}
    return [
        Doubt.between(
            "data_scale",
            f"In model.data, {finding}.",
            [range_answer([tensor], seen, config.model, frozen.metadata)],
            "That confirms the data. Otherwise save it as training prepared it, or as uint8 "
            "pictures.",
        )
        for tensor, (finding, seen) in watch.on_another_scale().items()
        if tensor not in stated
    ]
