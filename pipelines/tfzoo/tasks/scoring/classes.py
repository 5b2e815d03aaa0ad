"""Top-1 and top-5 accuracy."""

from functools import cached_property
from typing import TYPE_CHECKING

from tfzoo.records.labels import ClassLabel
from tfzoo.records.proof import Findings
from tfzoo.tasks.base import Score
from tfzoo.tasks.scoring.class_order import ClassOrder
from tfzoo.tasks.scoring.names import ClassNumbers, class_orders
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing
from tfzoo_runtime.pictures.class_names import class_names
from tfzoo_runtime.pictures.classes import TOP, Classes

if TYPE_CHECKING:
    from tfzoo_runtime import Model

_GIVE_NAMES = "Give the names in training order as model.processing_options.classes."


class TopClasses(Score[Classes, int]):
    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        self._orders: list[tuple[str, ...]] = []
        self._open_order: ClassOrder | None = None
        self._samples = self._first = self._among_top = 0
        self._has_more_than_top = False

    @cached_property
    def _names(self) -> dict[int, str]:
        return class_names(self.model)

    @cached_property
    def _numbers(self) -> ClassNumbers:
        return ClassNumbers(self._names)

    def truth_in(self, labels: ClassLabel, value: Classes) -> int:
        number = labels.value
        if isinstance(number, str):
            number = self._number_of(number, labels.among, value.count)
        if number < 0 or (value.count and number >= value.count):
            known = f"from 0 to {value.count - 1}" if value.count else "from 0"
            raise TfzooError(
                f"Its class {labels.value} is unknown, as the model's go {known}. "
                "Correct the label, or name the classes in model.processing_options.classes."
            )
        return number

    def as_truth(self, value: Classes) -> int:
        return value.best[0].number

    def add(self, value: Classes, truth: int) -> float:
        scores = {each.number: each.score for each in value.best}
        self._samples += 1
        if self._open_order:
            self._open_order.count(self._orders[0][truth], value.best[0].number)
        self._first += value.best[0].number == truth
        self._among_top += truth in scores
        self._has_more_than_top = (value.count or 0) > TOP
        return 1 - scores.get(truth, 0)

    def difference(self, value: Classes, source: Classes) -> float:
        """Returns the largest change of a score, plus 1 if another class has won."""
        ours, theirs = ({c.number: c.score for c in each.best} for each in (value, source))
        moved = max(abs(ours.get(number, 0) - theirs.get(number, 0)) for number in ours | theirs)
        return moved + (self.as_truth(value) != self.as_truth(source))

    def figures(self) -> dict[str, float]:
        top = {f"top-{TOP}": self._among_top / self._samples} if self._has_more_than_top else {}
        return {"top-1": self._first / self._samples, **top}

    def findings(self) -> Findings:
        return self._open_order.findings() if self._open_order else super().findings()

    def _number_of(self, name: str, among: tuple[str, ...], count: int | None) -> int:
        if (number := self._numbers.find(name)) is not None:
            return number
        are_numbers = all(map(str.isdecimal, among))
        if self._names:
            if are_numbers and all(self._numbers.find(each) is None for each in among):
                return int(name)
            hint = did_you_mean(name, self._names.values())
            raise TfzooError(f"Its class '{name}' is unknown to the model.{hint} {_GIVE_NAMES}")
        self._orders = orders = self._orders or class_orders(among, count)
        if not orders:
            raise TfzooError(
                f"The data has {len(among)} classes ({listing(among)}), and the model has {count} "
                f"with no names. {_GIVE_NAMES}"
            )
        if self._open_order is None and (len(orders) > 1 or not are_numbers):
            self._open_order = ClassOrder(orders)
        return orders[0].index(name)


SCORE = TopClasses
