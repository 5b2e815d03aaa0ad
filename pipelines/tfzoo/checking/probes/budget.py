"""How many probes a model can afford. Costs count operations, so the clock decides nothing."""

import math

from tfzoo.checking.reference import Answer
from tfzoo.data.synthetic.sizes import Shapes

# All costs are in multiply-accumulates, or what takes as long.
_VALUE = 500  # to make and to compare one
_RUN_NODE = 100_000
_LOAD_NODE = 3_000_000
_FURTHER_RUNS = 2.5
_ALWAYS_AFFORDED = 1_500_000_000
_EMULATED = 6  # times as costly


class Budget:
    """Allows about as much again as loading the model and running it twice costs."""

    def __init__(
        self, nodes: int, looped_nodes: int, shapes: Shapes, usual: Answer, is_emulated: bool
    ) -> None:
        self._looped_nodes = looped_nodes
        self._nodes, self._shapes, self._usual = nodes, shapes, usual
        self._resizes = False  # the model brings its inputs to a size of its own
        self._left = _FURTHER_RUNS * self._estimate(shapes) + _LOAD_NODE * nodes + _ALWAYS_AFFORDED
        self._left /= _EMULATED if is_emulated else 1

    def spend(self, shapes: Shapes) -> bool:
        """Pays for a probe of these shapes, or returns False."""
        cost = self._estimate(shapes)
        if cost > self._left:
            return False
        self._left -= cost
        return True

    def correct(self, shapes: Shapes, answer: Answer) -> None:
        """Pays what a probe really cost, in place of the estimate."""
        self._left += self._macs(shapes) - answer.macs
        growth, batches = self._growth(shapes)
        if growth != batches:
            self._resizes = answer.macs == self._usual.macs * batches

    def _estimate(self, shapes: Shapes) -> float:
        growth, _ = self._growth(shapes)
        outputs = sum(each.size for each in self._usual.outputs.values())
        values = _count(shapes) + outputs * growth
        steps = self._looped_nodes * (1 if self._resizes else _longest(shapes))
        return self._macs(shapes) + _VALUE * values + _RUN_NODE * (self._nodes + steps / 10)

    def _macs(self, shapes: Shapes) -> float:
        growth, batches = self._growth(shapes)
        return self._usual.macs * (batches if self._resizes else growth)

    def _growth(self, shapes: Shapes) -> tuple[float, float]:
        """Returns the factors by which the largest input's values and its first axis have grown."""
        name = max(self._shapes, key=lambda each: math.prod(self._shapes[each]), default=None)
        if name is None or not self._shapes[name] or 0 in self._shapes[name]:
            return 1, 1
        old, new = self._shapes[name], shapes[name]
        return math.prod(new) / math.prod(old), new[0] / old[0]


def _count(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def _longest(shapes: Shapes) -> int:
    """Returns the likely number of a loop's iterations."""
    return max((shape[1] for shape in shapes.values() if len(shape) in (2, 3)), default=1)
