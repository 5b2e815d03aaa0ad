"""What a result carries besides its graph."""

from dataclasses import asdict, dataclass, field


@dataclass(frozen=True)
class ModelMetadata:
    """What the source told about the model. `model.json` keeps it under the key `facts`."""

    labels: dict[str, str] = field(default_factory=dict)  # class names, by their number
    pipeline_config: str = ""  # the text of a detector's training config, without its paths
    unused_inputs: list[str] = field(default_factory=list)  # configured, but read by no output

    def to_json(self) -> dict[str, object]:
        """Returns the entries that are not empty."""
        return {key: value for key, value in asdict(self).items() if value}
