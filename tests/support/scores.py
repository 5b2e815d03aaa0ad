"""Scores answers that are given by hand."""

from types import SimpleNamespace

from tfzoo.tasks import registry as tasks
from tfzoo_runtime.pictures.objects import Detection

SIZE = (100, 80)


def scored(task, pairs, **options):
    score = tasks.entry_of(task).new_score(SimpleNamespace(processing_options=options, facts={}))
    for value, labels in pairs:
        score.add(value, score.truth_in(labels, value))
    return score


def found(number, score, box, mask=None):
    left, top, width, height = box
    return Detection(number, "", score, (left, top, left + width, top + height), mask)
