"""Lets a task drive something that is no stored result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tfzoo.data.dataset import Sample
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime.model import Model
from tfzoo_runtime.ports import Input


class StandIn(Model):
    """A frozen model as a task sees a result, computed by `run`."""

    def __init__(
        self,
        frozen: FrozenModel,
        inputs: Sequence[Input],
        task: str | None,
        options: Mapping[str, Any],
        run: Callable[[Sample], Sample],
    ) -> None:
        self.inputs, self.outputs = list(inputs), frozen.outputs
        self.processing, self.processing_options = task, dict(options)
        self.facts, self.window = frozen.metadata.to_json(), None
        self._run = run
        self.reset()
