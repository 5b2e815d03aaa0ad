"""A converted model's ops, in terms that belong to no format."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple


class StepRole(Enum):
    LAYER = auto()  # a convolution or a matrix product with constant weights
    JOINT = auto()  # what commonly lies between layers: an activation, a sum, a pool, a reshape
    OTHER = auto()


class Step(NamedTuple):
    """One op of the model."""

    name: str
    role: StepRole
    inputs: Sequence[str]  # the steps that make its inputs of floats
    clues: Sequence[str]  # names that may be those of the source's nodes or tensors


class StepGraph:
    """Tells which steps are quantised together with a choice of layers.

    A joint is a step between two layers. Pre- and post-processing, such as the decoding of boxes,
    are no joints: they gain little from INT8 and lose much.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        """The steps come in the order in which they run."""
        self.steps = {step.name: step for step in steps}
        self.layers = [step.name for step in steps if step.role is StepRole.LAYER]
        producers = {step.name: step.inputs for step in steps}
        consumers: dict[str, list[str]] = {step.name: [] for step in reversed(steps)}
        for step in steps:
            for name in step.inputs:
                consumers[name].append(step.name)
        self.layers_before = self._nearest_layers(producers)
        self.layers_after = self._nearest_layers(consumers)
        feeding_layers: set[str] = set()
        for step in reversed(steps):
            if step.role is StepRole.LAYER or step.name in feeding_layers:
                feeding_layers.update(step.inputs)
        self.last_layers = set(self.layers) - feeding_layers

    def with_joints(self, layers: Collection[str]) -> set[str]:
        """Returns these layers, and the joints that connect them to each other and to no other."""
        chosen = set(layers)
        return chosen | {
            name
            for name, before in self.layers_before.items()
            if before and (after := self.layers_after[name]) and before | after <= chosen
        }

    def _nearest_layers(self, neighbours: Mapping[str, Iterable[str]]) -> dict[str, set[str]]:
        """Returns for each joint the layers that it reaches through joints alone."""
        nearest: dict[str, set[str]] = {}
        for name, others in neighbours.items():
            if self.steps[name].role is StepRole.JOINT:
                nearest[name] = set()
                for other in others:
                    is_layer = self.steps[other].role is StepRole.LAYER
                    nearest[name].update([other] if is_layer else nearest.get(other, ()))
        return nearest
