"""Whether anything tells the range of an input's values."""

from tfzoo.config.model import ModelConfig
from tfzoo.ports import Input
from tfzoo.records.metadata import ModelMetadata


def is_known(port: Input, metadata: ModelMetadata, model: ModelConfig) -> bool:
    """Returns whether made-up values for this input lie where its real ones do."""
    return port.range is not None or port.fill is not None or port.dtype in ("uint8", "bool")
