"""The cases, in groups. Each group becomes one graph."""

from tests.conformance.cases import (
    arithmetic,
    integers,
    irregular,
    layers,
    moves,
    pictures,
    reductions,
    unusual,
)

GROUPS = {
    module.__name__.rpartition(".")[2]: module.CASES
    for module in (arithmetic, integers, reductions, moves, layers, pictures, unusual, irregular)
}
