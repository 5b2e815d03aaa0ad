"""The setting that states the range of inputs, as an answer to a doubt."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tfzoo.config.model import InputConfig, ModelConfig
from tfzoo.records.doubt import Alternative
from tfzoo.records.metadata import ModelMetadata
from tfzoo_runtime.ports import with_port


def range_answer(
    tensors: Iterable[str], bounds: Sequence[float], model: ModelConfig, metadata: ModelMetadata
) -> Alternative:
    """Returns the answer that gives these inputs the range, and keeps all else that they have."""
    names = metadata.signature.get("inputs", {})
    inputs = {names.get(each.tensor, with_port(each.tensor)): each for each in model.inputs}
    for tensor in tensors:
        inputs[tensor] = replace(inputs.get(tensor, InputConfig(tensor)), range=list(bounds))
    low, high = bounds
    return Alternative.of(
        f"values from {low:g} to {high:g}", {"model.inputs": list(inputs.values())}
    )
