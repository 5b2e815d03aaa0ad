"""Answers doubts by scoring their alternatives on labelled samples.

Answers depend on each other: no pixel scale does well with the wrong weights. So every combination
is scored. They are compared sample by sample on the task's main metric, by a sign test. A model's
confidence does not count, as too large an input often raises it.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

from tfzoo.data.collection import Collection
from tfzoo.data.formats.base import Example
from tfzoo.data.reader import Reader, naming
from tfzoo.display import console
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.records.labels import ClassLabel
from tfzoo.records.proof import Findings, Proof, Scored
from tfzoo.records.setting import combined
from tfzoo.tasks.scoring.significance import CLEAR, p_value
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Model
from tfzoo_runtime.pictures.class_names import class_names

Values = Mapping[str, Any]  # settings, by dotted key

# The answers to these change the numbers, and leave the inputs and outputs as they are.
_SCORED_KINDS = (
    "weights", "batch_norm", "drop_scaling", "flag", "rate", "normalisation", "features",
    "keras_release", "pixel_scale",
)  # fmt: skip
_ROUNDS = (48, 256)  # samples; only close rivals go on to the second
_MOST_COMBINATIONS = 64
_POOR = 0.5
_SUGGESTIVE = 0.05  # the p-value at which an unusual answer's lead is worth a question


class _Candidate:
    """One answer to each question, and how the model then does on each sample."""

    def __init__(self, answers: Sequence[Alternative], model: Model, reader: Reader) -> None:
        self.answers, self._model, self._reader = answers, model, reader
        self.unusual = {place for place, each in enumerate(answers) if not each.is_usual}
        self.score = reader.entry.new_score(model)
        self.marks: list[float] = []  # higher is better

    def add(self, collection: Collection, numbers: Sequence[int]) -> None:
        """Scores those of the samples that it has not scored yet."""
        for number in numbers[len(self.marks) :]:
            with naming(example := collection[number]):
                self._add(example)

    def _add(self, example: Example) -> None:
        entry, task = self._reader.entry, self._reader.task
        if type(example.labels) is not entry.labels:
            raise TfzooError("It lacks the kind of labels that the first sample has. Add them.")
        self._model.reset()
        value = task.run(self._model, self._reader.item(example, self._model))
        truth = self.score.truth_in(example.labels, value)
        self.score.add(value, truth)
        alone = entry.new_score(self._model)
        alone.add(value, truth)
        mark = next(iter(alone.figures().values()), 0.0)
        self.marks.append(-mark if alone.lower_is_better else mark)

    @property
    def total(self) -> float:
        return sum(self.marks)

    def leads(self, other: "_Candidate", level: float) -> bool:
        gains = [a - b for a, b in zip(self.marks, other.marks, strict=True) if a != b]
        wins = sum(gain > 0 for gain in gains)
        return self.total > other.total and p_value(wins, len(gains)) <= level

    def scored(self, meaning: str) -> Scored:
        metric, figure = next(iter(self.score.figures().items()), ("score", 0.0))
        return Scored(meaning, metric, float(figure), len(self.marks))


def prove(
    collection: Collection,
    model_with: Callable[[Values], Model],
    raised: Sequence[Doubt] = (),
    test_presumptions: bool = False,
) -> Findings:
    """Returns what the data says to the doubts that were `raised`, and to the task's own."""
    model = model_with({})
    reader, first = Reader(collection, model), collection[0]
    with naming(first):
        item = reader.item(first, model)
        own = reader.task.doubts(model, item)
        presumptions = reader.task.presumptions(model, item) if test_presumptions else []
    # Several doubts may have the same answers, as those about two batch norms do.
    by_answers = {frozenset(a.settings for a in d.alternatives): d for d in (*raised, *own)}
    doubts = list(filter(_can_be_scored, by_answers.values()))
    is_named = isinstance(first.labels, ClassLabel) and isinstance(first.labels.value, str)
    has_questions = doubts or presumptions or (is_named and not class_names(model))
    findings = Findings([], [])
    if has_questions and reader.entry.labels is type(first.labels):
        findings = _compare(collection, reader, model_with, doubts, presumptions)
    concluded = {each.kind for each in findings.proofs} | {each.kind for each in findings.doubts}
    findings.doubts[:0] = [each for each in own if each.kind not in concluded]
    return findings


def _can_be_scored(doubt: Doubt) -> bool:
    feeds_a_tensor = any("model.inputs" in each.values for each in doubt.alternatives)
    return doubt.kind in _SCORED_KINDS and len(doubt.alternatives) > 1 and not feeds_a_tensor


def _compare(
    collection: Collection,
    reader: Reader,
    model_with: Callable[[Values], Model],
    doubts: Sequence[Doubt],
    presumptions: Sequence[Doubt],
) -> Findings:
    """Returns what the data proves, and the doubts that stay, each with its best answer first.

    A presumption's first answer stands unless the data speaks against it.
    """
    questions, combinations = [], 1
    for question in (*doubts, *presumptions):
        if combinations * len(question.alternatives) <= _MOST_COMBINATIONS:
            questions.append(question)
            combinations *= len(question.alternatives)
    # Data is often sorted by class, or cycles through the classes.
    numbers = random.Random(0).sample(range(len(collection)), min(len(collection), _ROUNDS[-1]))

    def candidates_with(fixed: Values) -> list[_Candidate]:
        found = []
        for answers in product(*(question.alternatives for question in questions)):
            values = combined(each.values for each in answers)
            with suppress(TfzooError):  # an answer may not fit the checkpoint at all
                found.append(_Candidate(answers, model_with({**values, **fixed}), reader))
        return found

    def score(candidates: list[_Candidate], count: int) -> None:
        for candidate in console.progress(candidates, "trying the alternatives"):
            candidate.add(collection, numbers[:count])

    everyone = rivals = candidates_with({})
    if not everyone:
        return Findings([], [])
    of_labels = Findings([], [])  # how the labels are to be read, on which all marks depend
    for count in _ROUNDS:
        score(rivals, count)
        if not of_labels.proofs:
            of_labels = _about_the_labels(rivals)
            if of_labels.doubts:
                continue
            if any(proof.overturns for proof in of_labels.proofs):
                everyone = rivals = candidates_with(of_labels.values)
                score(rivals, count)
        rivals = [each for each in rivals if not any(o.leads(each, CLEAR) for o in rivals)]
        if _plausible(rivals) == [max(rivals, key=lambda each: each.total)]:
            break
    if of_labels.doubts:
        return of_labels

    findings = Findings(list(of_labels.proofs), [])
    for place, question in enumerate(questions):
        _conclude(findings, question, place, everyone, rivals, question in presumptions)
    return findings


def _about_the_labels(candidates: list[_Candidate]) -> Findings:
    """Returns what the best candidate proves of the order of classes, or else the first's doubt."""
    found = [each.score.findings() for each in candidates]
    proved = [each for each in found if each.proofs]
    return max(proved, key=lambda each: each.proofs[0].scores[0].figure, default=found[0])


def _plausible(rivals: list[_Candidate]) -> list[_Candidate]:
    """Returns those that are usual, or else seem to do better than the more usual ones."""
    return [
        each
        for each in rivals
        if all(each.leads(other, _SUGGESTIVE) for other in rivals if other.unusual < each.unusual)
    ]


def _conclude(
    findings: Findings,
    question: Doubt,
    place: int,
    everyone: list[_Candidate],
    rivals: list[_Candidate],
    is_presumed: bool,
) -> None:
    """Adds the question's proof or its doubt. `place` is its number among the answers."""
    plausible = _plausible(rivals)
    best_with: dict[str, _Candidate] = {}
    ranks = {each: (each in plausible, each.total / len(each.marks)) for each in everyone}
    for each in sorted(everyone, key=ranks.__getitem__, reverse=True):
        best_with.setdefault(each.answers[place].meaning, each)
    answers = [each.answers[place] for each in best_with.values()]
    scores = [each.scored(meaning) for meaning, each in best_with.items()]

    def agree(candidates: list[_Candidate]) -> bool:
        return len(answers) > 1 and all(each.answers[place] == answers[0] for each in candidates)

    overturns = answers[0] != question.alternatives[0]
    # The recipes are not all that a trainer may have used, so the best of them must also be good.
    is_poor = question.kind == "pixel_scale" and scores[0].figure <= _POOR
    if is_poor and is_presumed and not overturns:
        return
    if is_poor or not agree(plausible):
        listed = [replace(a, meaning=str(s)) for a, s in zip(answers, scores, strict=True)]
        unclear = "None is clearly right on the data. Give more samples, or values of your own."
        findings.doubts.append(Doubt.between(question.kind, question.text, listed, unclear))
        if overturns:
            findings.likeliest.update(combined([findings.likeliest, answers[0].values]))
    elif overturns or agree(rivals) or not is_presumed:
        findings.proofs.append(Proof(question.kind, answers[0], scores, overturns))
