"""The sizes at which to try the axes that a result leaves open."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tfzoo.data.dataset import Sample
from tfzoo.data.synthetic.sizes import Shapes
from tfzoo_runtime.ports import Input

# Gives an axis its size from its usual one, its place among its input's open axes after the
# batch, and its input's place.
_Rule = Callable[[int, int, int], int]
_LONG = (1080, 1920, 300)


def _by_axis(*rules: int | None) -> _Rule:
    return lambda usual, axis, _: rules[axis % len(rules)] or usual


def _shifted(*steps: int) -> _Rule:
    """Sizes that must differ by a margin, as around a crop, still do."""
    return lambda usual, axis, _: usual + steps[axis % len(steps)]


def _scaled(*factors: float) -> _Rule:
    """Sizes that must be multiples, of each other or of a stride, still are."""
    return lambda usual, axis, _: int(usual * factors[axis % len(factors)])


_USUAL = _by_axis(None)
# Each has a title, a batch size and a rule. A costly model gets only the first ones.
_VARIATIONS: tuple[tuple[str, int | None, _Rule], ...] = (
    ("a batch of odd sizes", 2, _shifted(-7, 3, -3)),
    ("sizes that differ", None, _scaled(0.5, 1.5, 1)),
    ("a batch", 3, _USUAL),
    ("a full-sized picture", None, _by_axis(*_LONG)),
    ("odd sizes", None, _shifted(5, -5, 1)),
    ("sizes of 1", 1, _by_axis(1)),
    ("even sizes", None, _shifted(-6, 2, -2)),
    ("a long first axis", None, _by_axis(_LONG[0], None, None)),
    ("a long second axis", None, _by_axis(None, _LONG[1], None)),
    ("inputs of different sizes", None, lambda usual, axis, port: usual + 3 * port - 2),
    ("small sizes", 4, _by_axis(2, 3)),
    ("small odd sizes", None, _by_axis(7, 5)),
    ("one row", None, _by_axis(1, None, None)),
    ("one column", None, _by_axis(None, 1, None)),
    ("doubled sizes", None, _scaled(2, 1)),
    ("a long sequence", None, _by_axis(_LONG[2] + 1, None, None)),
    ("a large batch", 33, _USUAL),
)


def variations(
    ports: Sequence[Input], usual: Shapes, hinted: Callable[[], list[int]]
) -> Iterator[tuple[str, Shapes]]:
    """Yields each with its title, the most telling first. `hinted` gives the graph's own sizes."""
    opened = {
        port.tensor: [axis for axis, size in enumerate(port.shape or ()) if size == -1]
        for port in ports
    }

    def shapes_of(batch: int | None, rule: _Rule) -> Shapes:
        shapes = {name: list(shape) for name, shape in usual.items()}
        for place, (name, axes) in enumerate(opened.items()):
            for order, axis in enumerate(axis for axis in axes if axis):
                shapes[name][axis] = max(rule(usual[name][axis], order, place), 1)
            if batch and 0 in axes:
                shapes[name][0] = batch
        return shapes

    if not any(opened.values()):
        return
    rules = list(_VARIATIONS)
    if any(axis for axes in opened.values() for axis in axes):
        rules[5:5] = [
            (f"a size of {size}, which the graph singles out", None, _by_axis(*sizes))
            for size in hinted()
            for sizes in ((size, None, None), (None, size, None))
        ]
    else:  # the first axis may be no batch
        rules.append(("many rows", _LONG[2] + 1, _USUAL))
    seen = [usual]
    for title, batch, rule in rules:
        if (shapes := shapes_of(batch, rule)) not in seen:
            seen.append(shapes)
            yield title, shapes


def with_forced_sizes(
    ports: Sequence[Input], usual: Shapes, runs_at: Callable[[Shapes], bool]
) -> list[Input]:
    """Fixes the open sizes that the source refuses to change while it lets others change.

    Otherwise it would refuse every variation, and the others would never be tried.
    """
    alike: dict[tuple[int, ...], list[str]] = {}  # as words and their mask, which change together
    doubled = {}
    for port in ports:
        shape = usual[port.tensor]
        if axes := [axis for axis, size in enumerate(port.shape or ()) if axis and size == -1]:
            alike.setdefault(tuple(shape[axis] for axis in axes), []).append(port.tensor)
            doubled[port.tensor] = [n * (1 + (axis in axes)) for axis, n in enumerate(shape)]
    if len(alike) < 2 or runs_at(usual | doubled):
        return list(ports)
    free = [names for names in alike.values() if runs_at(usual | {n: doubled[n] for n in names})]
    forced = set(doubled).difference(*free) if free else set()
    return [
        replace(port, shape=[port.shape[0], *usual[port.tensor][1:]])
        if port.shape and port.tensor in forced
        else port
        for port in ports
    ]


def repeated(sample: Sample, shapes: Shapes) -> Sample:
    """Returns the sample with each axis cut or repeated to its new size."""
    resized = dict(sample)
    for name, shape in shapes.items():
        for axis, size in enumerate(shape if sample[name].size else ()):
            resized[name] = resized[name].take(range(size), axis, mode="wrap")
    return resized
