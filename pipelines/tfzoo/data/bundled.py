"""The labelled data that comes with a bundled sample."""

from tfzoo.config.data import DataConfig
from tfzoo.config.schema import Config
from tfzoo.storage import paths


def bundled_data(config: Config) -> DataConfig | None:
    """Returns the folder `data` beside the sample, if the job scores that sample on no other."""
    model = config.model
    has_own = config.checkpoint or model.source.url or DataConfig.of(model.data)
    if has_own or not (model.sample and config.benchmark.enabled):
        return None
    folder = (paths.ZOO / model.sample).with_name("data")
    return DataConfig(str(folder)) if folder.is_dir() else None
