"""The `target.*` keys of the targets that TensorFlow runs."""

from dataclasses import dataclass

from tfzoo.config.target import TargetConfig


@dataclass
class SavedModelOptions(TargetConfig):
    variables: bool = False
    """Keep the weights as variables."""
