"""The data set of synthetic samples."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfzoo.config.model import ModelConfig
from tfzoo.data.dataset import Dataset, Sample
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.data.synthetic.integers import Patterns, fitting_patterns
from tfzoo.data.synthetic.ragged import ragged_inputs, synthetic_ragged
from tfzoo.data.synthetic.roles import role_of
from tfzoo.data.synthetic.sizes import Guess, Shapes, open_shapes, usual_shapes
from tfzoo.data.synthetic.solver import Solver, Trials
from tfzoo.data.synthetic.sparse import sparse_inputs, synthetic_sparse
from tfzoo.data.synthetic.values import synthetic_values
from tfzoo.passes.frozen import FrozenModel
from tfzoo.storage.cache import fingerprint
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import Input, as_input

_SHORTENINGS = (1, 2, 8, 2**31)  # a length may count the frames that are left after strides


class _Plan(NamedTuple):
    """What is left open about one sample, and how to make it once that is settled."""

    partial: Shapes  # of all inputs, with a -1 for each open size
    guesses: list[Guess]  # likeliest first
    integers: list[str]  # the inputs whose valid values nothing tells
    make: Callable[[Guess], Sample]


class Synthetic(Dataset):
    """Seeded samples: the task's where it makes any, else values that suit each input's use."""

    size = None

    def __init__(self, frozen: FrozenModel, model: ModelConfig, seed: int) -> None:
        self.description = f"synthetic, seed {seed}"
        self._frozen, self._model, self._seed = frozen, model, seed

    @cached_property
    def fingerprint(self) -> str:
        """The samples are a function of these settings, for one graph and one version of tfzoo."""
        inputs = [asdict(port) for port in self._frozen.inputs]
        task = [self._model.processing, self._model.processing_options]
        image = self._model.image and asdict(self._model.image)
        return fingerprint([self._seed, inputs, task, image])

    def sample(self, number: int, inputs: Sequence[Input]) -> Sample:
        return self.complete({}, number, inputs)

    def complete(self, given: Sample, number: int, inputs: Sequence[Input]) -> Sample:
        """Returns the given arrays, with synthetic ones for the other inputs."""
        plan = self._plan(given, number, inputs)
        return plan.make(self._fitting_guess(plan))

    def untried(self, inputs: Sequence[Input]) -> Sample:
        """Returns a sample of the likeliest sizes, without trying whether the model takes them."""
        plan = self._plan({}, 0, inputs)
        return plan.make(plan.guesses[0])

    def at_sizes(self, shapes: Shapes, number: int, inputs: Sequence[Input]) -> Sample:
        """Returns a sample of these shapes, without trying whether the model takes them."""
        usual = self._fitting_guess(self._plan({}, 0, inputs))
        sized = [replace(port, shape=shapes[port.tensor], device_shape=None) for port in inputs]
        plan = self._plan({}, number, sized)
        return plan.make(usual._replace(shapes=plan.guesses[0].shapes))

    def _plan(self, given: Sample, number: int, inputs: Sequence[Input]) -> _Plan:
        graph, rng = self._frozen.reference, np.random.default_rng([self._seed, number])
        if len(given) < len(inputs):
            task = tasks.for_model(self._model)
            given = task.make_inputs(inputs, rng, self._model.processing_options) | given
        sized: Shapes = {}
        batch = _given_batch(given, inputs)
        for sparse in sparse_inputs(graph, [port for port in inputs if port.tensor not in given]):
            arrays, (batch, *_) = synthetic_sparse(sparse, rng)
            given = given | arrays
            if sparse.values is not None:
                sized[sparse.values.tensor] = [len(arrays[sparse.indices.tensor])]
        for ragged in ragged_inputs(graph, [port for port in inputs if port.tensor not in given]):
            arrays, shapes, batch = synthetic_ragged(ragged, rng)
            given, sized = given | arrays, sized | shapes
        sized |= {name: list(np.shape(value)) for name, value in given.items()}
        partial = sized | open_shapes([port for port in inputs if port.tensor not in sized], batch)
        choices = usual_shapes(partial, inputs)
        missing = [port for port in inputs if port.tensor not in given]
        roles = {
            port.tensor: role_of(graph, port, choices[0]).kind
            for port in missing
            if port.dtype in ("int32", "int64") and port.fill is None and port.range is None
        }
        shortenings = _SHORTENINGS if "length" in roles.values() else (1,)
        integers = [name for name, kind in roles.items() if kind in ("number", "length")]
        state = rng.bit_generator.state

        def make(guess: Guess) -> Sample:
            rng.bit_generator.state = state  # the sample is the same however many were tried
            arrays = given | {
                port.tensor: synthetic_values(self._frozen, self._model, port, guess, number, rng)
                for port in missing
            }
            try:
                return {port.tensor: as_input(port, arrays[port.tensor]) for port in inputs}
            except TfzooError as misfit:  # a task's arrays have sizes of their own
                raise NoSample(str(misfit)) from misfit

        guesses = [Guess(shapes, by) for shapes in choices for by in shortenings]
        return _Plan(partial, guesses, integers, make)

    def _fitting_guess(self, plan: _Plan) -> Guess:
        """Returns a guess on which the source runs, or else the first. The model remembers it."""
        if len(plan.guesses) == 1 and not plan.integers:
            return plan.guesses[0]
        known, key = self._frozen.fitting_guesses, fingerprint([g[:2] for g in plan.guesses])
        if key not in known:
            found = self._search(plan)
            known[key] = found.shortening
            known |= {f"{key} {name}": pattern for name, pattern in found.patterns.items()}
            for name, shape in found.shapes.items():
                known |= {f"{key} {name} {axis}": size for axis, size in enumerate(shape)}
        shapes = {
            name: [known[f"{key} {name} {axis}"] for axis in range(len(shape))]
            for name, shape in plan.partial.items()
        }
        patterns = {name: known.get(f"{key} {name}", 0) for name in plan.integers}
        return Guess(shapes, known[key], patterns)

    def _search(self, plan: _Plan) -> Guess:
        trials, first = Trials(self._frozen), plan.guesses[0]
        for guess in plan.guesses:
            if trials.failure(plan.make(guess)) is None:
                return guess
            if trials.has_timed_out_often:
                return first

        def with_patterns(patterns: Patterns) -> Sample:
            return plan.make(first._replace(patterns=patterns))

        if patterns := fitting_patterns(trials, plan.integers, with_patterns):
            return first._replace(patterns=patterns)
        solver = Solver(trials, plan.partial, lambda shapes: plan.make(Guess(shapes, 1)))
        return Guess(solver.solve(first.shapes) or first.shapes, 1)


def _given_batch(given: Sample, inputs: Sequence[Input]) -> int:
    """Returns the batch size that the given arrays have where it is open, or else 1."""
    opened = [port.tensor for port in inputs if (port.shape or [])[:1] == [-1]]
    return next((len(given[name]) for name in opened if np.ndim(given.get(name, 0))), 1)
