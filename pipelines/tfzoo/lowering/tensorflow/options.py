"""The `target.*` keys of the targets that TensorFlow runs."""

from dataclasses import dataclass

from tfzoo.config.target import TargetConfig
from tfzoo_runtime.errors import TfzooError


@dataclass
class FrozenGraphOptions(TargetConfig):
    oldest_tensorflow: int | None = None
    """The N of a release 1.N, from 5 to 15, that has to [load the
    graph](targets.md#frozen-graphs-for-tensorflow-1)."""

    @property
    def oldest_release(self) -> str | None:
        if self.oldest_tensorflow is None:
            return None
        if not 5 <= self.oldest_tensorflow <= 15:
            raise TfzooError(
                "target.oldest_tensorflow takes 5 to 15, for the releases 1.5 to 1.15."
            )
        return f"1.{self.oldest_tensorflow}"


@dataclass
class SavedModelOptions(TargetConfig):
    variables: bool = False
    """Keep the weights as variables, to [train the model
    further](detectors.md#training-a-model-further)."""
