"""Finds which output each class of the data stands for, where the model has no names."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.records.proof import Findings, Proof, Scored
from tfzoo.tasks.scoring.significance import CLEAR, p_value
from tfzoo_runtime.errors import listing

KEY = "model.processing_options.classes"
_FEWEST_VOTES = 3  # of each class, to read an order off the predictions

Order = tuple[str, ...]


class ClassOrder:
    """Counts the model's predictions for each class name. `usual` are the orders of trainers."""

    def __init__(self, usual: Sequence[Order]) -> None:
        self._usual = list(usual)
        self._votes: dict[str, Counter[int]] = defaultdict(Counter)

    def count(self, name: str, predicted: int) -> None:
        self._votes[name][predicted] += 1

    def findings(self) -> Findings:
        """Returns the order that the predictions bear out, or else the doubt."""
        orders = dict(zip(self._usual, ("sorted as text", "sorted by number"), strict=False))
        if predicted := self._predicted():
            orders.setdefault(predicted, "as the model predicts them")
        answers = {order: Alternative.of(words, {KEY: order}) for order, words in orders.items()}
        best, *others = ranked = sorted(orders, key=self._hits, reverse=True)
        if self._is_borne_out(best) and all(self._beats(best, other) for other in others):
            samples = sum(votes.total() for votes in self._votes.values())
            scores = [Scored(orders[o], "top-1", self._hits(o) / samples, samples) for o in ranked]
            proof = Proof("class_order", answers[best], scores, best != self._usual[0])
            return Findings([proof], [])
        text = (
            "The model's classes have no names, and the data does not show which output stands "
            f"for which of {listing(self._usual[0])}."
        )
        otherwise = f"Or list them in training order, one a line, and give {KEY}=FILE."
        return Findings([], [Doubt.between("class_order", text, answers.values(), otherwise)])

    def _predicted(self) -> Order | None:
        """Returns the order in which most samples of every class are right, if there is one."""
        by_output = {}
        for name, votes in self._votes.items():
            ((output, count),) = votes.most_common(1)
            if count >= _FEWEST_VOTES and 2 * count > votes.total():
                by_output[output] = name
        outputs = range(len(self._usual[0]))
        is_whole = by_output.keys() == set(outputs)
        return tuple(by_output[output] for output in outputs) if is_whole else None

    def _hits(self, order: Order) -> int:
        return sum(self._of(name)[output] for output, name in enumerate(order))

    def _of(self, name: str) -> Counter[int]:
        return self._votes.get(name) or Counter()

    def _beats(self, order: Order, other: Order) -> bool:
        shared = sum(self._of(name)[n] for n, name in enumerate(order) if other[n] == name)
        wins, losses = self._hits(order) - shared, self._hits(other) - shared
        return p_value(wins, wins + losses) <= CLEAR

    def _is_borne_out(self, order: Order) -> bool:
        """Returns whether it does clearly better than chance, and no swap of two improves it."""
        rows = [self._of(name) for name in order]
        given = sum(rows, Counter())
        samples = given.total()
        chance = sum(row.total() * given[own] for own, row in enumerate(rows)) / samples**2
        gains = (
            row[other] + rows[other][own] - row[own] - rows[other][other]
            for own, row in enumerate(rows)
            for other in row
            if 0 <= other < len(rows)
        )
        return p_value(self._hits(order), samples, chance) <= CLEAR and max(gains, default=0) <= 0
