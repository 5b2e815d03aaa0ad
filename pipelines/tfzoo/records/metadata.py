"""What a result carries besides its graph."""

from dataclasses import asdict, dataclass, field
from typing import Any

from typing_extensions import TypedDict  # before Python 3.12, pydantic reads only this one

_MOST_SHOWN = 4


class TrainedOn(TypedDict):
    """What the first batch norm tells of one input's values in training."""

    mean: float | list[float]  # a list has an entry for each channel
    std: float | list[float]
    recipe: str  # the usual preparation that fits; empty where none does
    range: list[float] | None  # of the values, where the recipe bounds them


class State(TypedDict):
    """One tensor that a stateful model carries from call to call."""

    input: str  # where it is fed
    output: str  # gives its next value
    initial: Any  # its saved value, as nested lists


@dataclass(frozen=True)
class ModelMetadata:
    """What the source told about the model. `model.json` keeps it under the key `facts`."""

    labels: dict[str, str] = field(default_factory=dict)  # class names, by their number
    unused_inputs: list[str] = field(default_factory=list)  # configured, but read by no output
    state: list[State] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)  # by input: fed unless the caller does
    # The value of each flag or rate that was pinned; None where any value gives the same result.
    pinned: dict[str, Any] = field(default_factory=dict)
    # For "inputs" and for "outputs", the tensor of each name in the source's signature.
    signature: dict[str, dict[str, str]] = field(default_factory=dict)
    trained_on: dict[str, TrainedOn] = field(default_factory=dict)  # by input tensor
    # By output whose graph settles it: True for logits, False for probabilities.
    logits: dict[str, bool] = field(default_factory=dict)
    pixel_inputs: list[str] = field(default_factory=list)  # the graph scales them from 0 to 255
    without_task: bool = False  # the family's task is not this model's, so it takes plain arrays
    # By input that a blob takes as pixels: the fields of the runtime's `Pixels`.
    pixels: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The task's options that the source settles. `model.processing_options` goes before them.
    source_options: dict[str, object] = field(default_factory=dict)

    def to_json(self) -> dict[str, object]:
        """Returns the entries that are not empty."""
        return {key: value for key, value in asdict(self).items() if value}


def describe_training(trained_on: TrainedOn) -> str:
    """Returns a phrase such as "mean 0.45, deviation 0.25: pixels scaled to 0 to 1"."""
    figures = f"mean {_shown(trained_on['mean'])}, deviation {_shown(trained_on['std'])}"
    return f"{figures}: {trained_on['recipe']}" if trained_on["recipe"] else figures


def _shown(values: float | list[float]) -> str:
    if not isinstance(values, list):
        return f"{values:.3g}"
    if len(values) > _MOST_SHOWN:
        return f"{min(values):.3g} to {max(values):.3g} by channel"
    return "[" + ", ".join(f"{value:.3g}" for value in values) + "]"
