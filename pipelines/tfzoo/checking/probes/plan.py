"""Gathers a verification's probes, and runs each on the source."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain, count, zip_longest

import numpy as np

from tfzoo.checking.probes import sizes
from tfzoo.checking.probes.budget import Budget
from tfzoo.checking.probes.hints import Hints
from tfzoo.checking.probes.probe import NARROW_THE_INPUTS, Kind, Probe
from tfzoo.checking.probes.values import Values
from tfzoo.checking.reference import Answer, Side, Source
from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset, open_synthetic
from tfzoo.data.dataset import CHECKED, FURTHER, Sample
from tfzoo.data.synthetic import Synthetic
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.data.synthetic.realistic import picture_layout, realistic
from tfzoo.data.synthetic.sizes import Shapes
from tfzoo.data.synthetic.values import in_range_of
from tfzoo.data.value_ranges import is_known
from tfzoo.display import activity
from tfzoo.passes.frozen import FrozenModel
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import TensorFlowError, TfzooError
from tfzoo_runtime.model import Description

_MOST_FURTHER = 4
_MOST_TIMEOUTS = 3
_PATIENCE_AT_EDGES, _PATIENCE_WITH_REAL = 0.2, 30
_Candidate = tuple[str, Shapes, Callable[[], Sample]]  # a title, its shapes, and what makes it


class Plan:
    """The probes for one result. One that is not exact, as in FP16, claims only usual values."""

    def __init__(
        self,
        frozen: FrozenModel,
        config: Config,
        result: Description,
        is_exact: bool,
        source: Source | None = None,
    ) -> None:
        self._frozen, self._config, self._result, self._is_exact = frozen, config, result, is_exact
        self._source, self._hints = source or Source(frozen), Hints(frozen.reference, result.inputs)
        self._synthetic = open_synthetic(frozen, config)
        given = open_dataset(frozen, config)
        self._real = given if given.size else None
        self._probes: list[Probe] = []
        self._first: Answer | None = None
        self._refusal: TfzooError | None = None
        self._numbers = count(FURTHER)
        self.dropped = 0  # the source failed on them
        self.taken: set[Side] = set()
        self.sides = self._source.sides

    @property
    def description(self) -> str:
        real = sum(probe.title.startswith("real sample") for probe in self._probes)
        return f"{real} real, and " * bool(real) + self._synthetic.description

    def probes(self, is_emulated: bool) -> list[Probe]:
        """Returns the usual probes, and then as many others as the model's cost allows."""
        self._add_usual()
        assert self._first
        base = self._probes[0] if self._is_exact else self._usual()[0]
        budget = Budget(
            len(self._frozen.reference),
            self._source.looped_nodes,
            _shapes(base.inputs),
            self._first,
            is_emulated,
        )
        ports = [port for port in self._result.inputs if port.tensor not in self._made_by_task]
        values = Values(
            self._frozen.reference, ports, base.inputs, self._hints, self._config.verify.seed
        )
        if not self._is_exact:
            while (
                budget.spend(_shapes(base.inputs)) and len(self._probes) < CHECKED + _MOST_FURTHER
            ):
                if not self._add_further():
                    break
        self._add_photograph(budget)
        by_value = _ready(values.variations() if self._is_exact else values.padded())
        for each in chain.from_iterable(zip_longest(by_value, self._resized(base))):
            if each:
                self._add_edge(each, budget, base)
        if self._is_exact:
            self._seek(values.extremes(), self._takes_new_side, self._took_all_sides, budget, base)
            self._seek(values.coincidences(), self._is_new, self._has_varied, budget, base)
        self._source.close()
        return list(self._probes)

    def replacements(self, wanted: int) -> list[Probe]:
        """Returns further usual probes, in place of those that were too ill-conditioned."""
        known = len(self._probes)
        for _ in range(min(wanted, _MOST_FURTHER)):
            self._add_further()
        self._source.close()
        return self._probes[known:]

    def _seek(
        self,
        samples: Iterator[tuple[str, Sample]],
        is_wanted: Callable[[Answer], bool],
        is_done: Callable[[], bool],
        budget: Budget,
        base: Probe,
    ) -> None:
        """Runs the samples on the source, and keeps only those whose answer is wanted."""
        candidates = _ready(samples)
        while not is_done() and (each := next(candidates, None)):
            if not self._add_edge(each, budget, base, is_wanted):
                break

    def _takes_new_side(self, answer: Answer) -> bool:
        return not answer.sides <= self.taken

    def _took_all_sides(self) -> bool:
        return self.taken == self.sides

    def _is_new(self, answer: Answer) -> bool:
        return _differs(self._probes[0].expected, answer.outputs)

    def _has_varied(self) -> bool:
        first, *others = self._probes
        return any(_differs(first.expected, probe.expected) for probe in others)

    def _usual(self) -> list[Probe]:
        return [probe for probe in self._probes if probe.kind == "usual"]

    def _add_usual(self) -> None:
        """Adds the probes that no budget leaves out. The first is synthetic, if any runs."""
        inputs, window = self._result.inputs, self._result.window
        kind: Kind = "usual" if self._claims_synthetic() else "spare"
        real = range(min(self._real.size or 0, CHECKED) if self._real else 0)
        for number in range(1 if real else CHECKED):
            make = partial(self._synthetic.sample, number, inputs)
            self._add(f"synthetic sample {number}", kind, make)
        for number in real:
            self._add_real(number)
        if not self._probes:
            raise self._request_for_a_sample()
        if window:  # the result also promises to take shorter input
            frames = max(window.frames // window.step // 3, 1) * window.step
            make = partial(self._synthetic.sample, 0, window.ports(inputs, frames))
            self._add("a short sequence", kind, make)

    def _add_real(self, number: int) -> None:
        assert self._real
        sample = self._real.sample(number, self._result.inputs)
        self._keep(
            f"real sample {number + 1}",
            "usual",
            sample,
            self._source.run(sample, _PATIENCE_WITH_REAL),
            True,
        )

    def _add_further(self) -> bool:
        """Adds another usual probe, and returns whether there was one."""
        number = next(self._numbers)
        real = CHECKED + (number - FURTHER)
        if self._real and real < (self._real.size or 0):
            self._add_real(real)
            return True
        make = partial(self._synthetic.sample, number, self._result.inputs)
        return self._claims_synthetic() and self._add(f"synthetic sample {number}", "usual", make)

    def _add_photograph(self, budget: Budget) -> None:
        """Adds one where no synthetic sample that counts has any, in the range of the pictures."""
        base, rng = self._usual()[0], np.random.default_rng(self._config.verify.seed)
        names = base.inputs if base.is_private else self._made_by_task
        pictures = {
            name: in_range_of(values, shares)
            for name, values in base.inputs.items()
            if name in names and values.ndim > 2 and picture_layout(values.shape)
            if name not in self._result.facts.get("pixels", ())
            if (shares := realistic(values.shape, 0, rng)) is not None
        }
        if pictures and budget.spend(_shapes(base.inputs)):
            self._add("a photograph", "usual", lambda: base.inputs | pictures, base.is_private)

    def _resized(self, base: Probe) -> Iterator[_Candidate]:
        inputs = self._result.inputs
        samples = Synthetic(self._frozen, self._config.model, self._config.verify.seed)

        def runs_at(shapes: Shapes) -> bool:
            try:
                self._source.run(samples.at_sizes(shapes, 1, inputs), _PATIENCE_AT_EDGES)
            except (NoSample, TensorFlowError):
                return False
            return True

        usual, ports = _shapes(base.inputs), list(inputs)
        if not (base.is_private or self._made_by_task):
            ports = sizes.with_forced_sizes(inputs, usual, runs_at)
        for title, shapes in sizes.variations(ports, usual, lambda: self._hints.sizes):
            fresh = partial(samples.at_sizes, shapes, 1, inputs)
            yield (
                title,
                shapes,
                partial(sizes.repeated, base.inputs, shapes) if base.is_private else fresh,
            )

    def _add_edge(
        self,
        candidate: _Candidate,
        budget: Budget,
        base: Probe,
        is_wanted: Callable[[Answer], bool] | None = None,
    ) -> bool:
        """Returns False if the budget does not allow it."""
        title, shapes, make = candidate
        if self._source.timeouts >= _MOST_TIMEOUTS or not budget.spend(shapes):
            return False
        try:
            sample = make()
            answer = self._answer(title, sample, _PATIENCE_AT_EDGES)
        except (NoSample, TensorFlowError):
            self.dropped += not is_wanted
            return True
        budget.correct(shapes, answer)
        # NaN, or nothing at all, is the source's way to refuse an input.
        valid = {
            name: values
            for name, values in answer.outputs.items()
            if _is_valid(values, base.expected[name], shapes != _shapes(base.inputs))
        }
        if not valid:
            self.dropped += not is_wanted
        elif not is_wanted or is_wanted(answer):
            self._keep(title, "edge", sample, answer._replace(outputs=valid), base.is_private)
        return True

    def _add(
        self, title: str, kind: Kind, make: Callable[[], Sample], is_private: bool = False
    ) -> bool:
        try:
            sample = make()
            self._keep(title, kind, sample, self._answer(title, sample), is_private)
        except (NoSample, TensorFlowError) as error:
            self.dropped, self._refusal = self.dropped + 1, self._refusal or error
            return False
        return True

    def _answer(self, title: str, sample: Sample, patience: float = 1) -> Answer:
        with activity.during(f"TensorFlow ran the source on {title}", NARROW_THE_INPUTS):
            return self._source.run(sample, patience)

    def _keep(
        self, title: str, kind: Kind, sample: Sample, answer: Answer, is_private: bool
    ) -> None:
        if self._first is None and (self._is_exact or kind == "usual"):
            self._first = answer
        self.taken |= answer.sides
        self._probes.append(Probe(title, kind, sample, answer.outputs, is_private, answer.seconds))

    @cached_property
    def _made_by_task(self) -> set[str]:
        """The inputs that mean something together, as a camera's calibration does."""
        model, rng = self._config.model, np.random.default_rng(0)
        make = tasks.for_model(model).make_inputs
        return set(make(self._result.inputs, rng, model.processing_options))

    def _claims_synthetic(self) -> bool:
        """Returns False for a result that was fitted to real samples of an unknown range."""
        if self._is_exact or self._real is None:
            return True
        floats = (port for port in self._result.inputs if "float" in port.dtype)
        floats = (port for port in floats if port.tensor not in self._made_by_task)
        return all(is_known(port, self._frozen.metadata, self._config.model) for port in floats)

    def _request_for_a_sample(self) -> TfzooError:
        arrays = ", ".join(f'"{port.tensor}": ...' for port in self._result.inputs)
        return TfzooError(
            f"The source does not run on synthetic inputs. {self._refusal} Or save one real input "
            f'with numpy.savez("sample.npz", **{{{arrays}}}), and add verify.inputs=sample.npz.'
        )


def _ready(samples: Iterator[tuple[str, Sample]]) -> Iterator[_Candidate]:
    return ((title, _shapes(sample), sample.copy) for title, sample in samples)


def _shapes(sample: Sample) -> Shapes:
    return {name: list(values.shape) for name, values in sample.items()}


def _differs(first: Sample, other: Sample) -> bool:
    return any(v.size and not np.array_equal(v, first[name]) for name, v in other.items())


def _is_valid(values: np.ndarray, usual: np.ndarray, is_resized: bool) -> bool:
    if is_resized and usual.size and not values.size:
        return False
    if values.dtype.kind not in "fc":
        return True
    return all(test(usual).any() or not test(values).any() for test in (np.isnan, np.isinf))
