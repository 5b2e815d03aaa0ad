"""Answers to doubts that extend a list in the config. Each repeats what the list holds already."""

from collections.abc import Iterable, Mapping

from tfzoo.config.model import ConstantConfig, InputConfig
from tfzoo.graph import Node, Tensor
from tfzoo.passes.draft import Draft
from tfzoo.records.doubt import Alternative

OTHER_GRAPH = "Or give a graph that was built for inference as model.graph=PATH."


def pinning(draft: Draft, meaning: str, values: Mapping[Tensor, object]) -> Alternative:
    added = [ConstantConfig(str(tensor), value) for tensor, value in values.items()]
    return Alternative.of(meaning, {"model.constants": [*draft.config.constants, *added]})


def feeding(draft: Draft, meaning: str, tensors: Iterable[Tensor | str]) -> Alternative:
    named = {port.tensor for port in draft.wanted_inputs}
    added = [InputConfig(name) for name in map(str, tensors) if name not in named]
    return Alternative.of(meaning, {"model.inputs": [*draft.wanted_inputs, *added]})


def keeping_random(draft: Draft, meaning: str, sources: Iterable[Node]) -> Alternative:
    """Returns the answer that keeps these random ops."""
    names = dict.fromkeys([*(draft.config.keep_random or ()), *(node.name for node in sources)])
    return Alternative.of(meaning, {"model.keep_random": list(names)})


def choosing(key: str, meanings: Mapping[str, str]) -> list[Alternative]:
    """Returns an answer for each of these values of one key."""
    return [Alternative.of(meaning, {key: value}) for value, meaning in meanings.items()]
