"""KITTI's average precision of 3D boxes."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tfzoo.records.labels import KittiObject, KittiObjects
from tfzoo.tasks.base import Score
from tfzoo.tasks.kitti.labels import KittiDetection
from tfzoo.tasks.kitti.overlap import overlaps
from tfzoo.tasks.scoring.ranking import Ranking, share_amiss
from tfzoo_runtime.errors import TfzooError, did_you_mean

if TYPE_CHECKING:
    from tfzoo_runtime import Model


class _Level(NamedTuple):
    """The objects that count at one of KITTI's difficulties."""

    least_pixels_high: int
    most_occlusion: int
    most_truncation: float

    def counts(self, each: KittiObject) -> bool:
        is_clear = each.occlusion <= self.most_occlusion and each.truncation <= self.most_truncation
        return is_clear and each.pixels_high > self.least_pixels_high


class _Criterion(NamedTuple):
    level: _Level
    from_above: bool = False
    loose: bool = False


_EASY, _MODERATE, _HARD = _Level(40, 0, 0.15), _Level(25, 1, 0.3), _Level(25, 2, 0.5)
_CRITERIA = {
    "3D AP": _Criterion(_MODERATE),
    "easy 3D AP": _Criterion(_EASY),
    "hard 3D AP": _Criterion(_HARD),
    "BEV AP": _Criterion(_MODERATE, from_above=True),
    "loose 3D AP": _Criterion(_MODERATE, loose=True),
}
_RECALLS = np.arange(1, 41) / 40
_RECALLS_BEFORE_2019 = np.arange(11) / 10  # as in AVOD's published figures
_KITTI_CLASSES = "car van truck pedestrian person_sitting cyclist tram misc dontcare"
_LOOKALIKES = {"car": "van", "pedestrian": "person_sitting"}  # to find one is no mistake
_CAR_OVERLAPS, _OTHER_OVERLAPS = (0.7, 0.5), (0.5, 0.25)  # the usual one, and the loose one


class KittiPrecision(Score[list[KittiDetection], list[KittiObject]]):
    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        self._classes = [name.lower() for name in model.processing_options["classes"]]
        self._ranking = Ranking(len(_CRITERIA))

    def truth_in(self, labels: KittiObjects, value: list[KittiDetection]) -> list[KittiObject]:
        known = [*self._classes, *_KITTI_CLASSES.split()]
        for each in labels.items:
            if each.name.lower() not in known:
                raise TfzooError(
                    f"Its class '{each.name}' is unknown to the model and to KITTI."
                    f"{did_you_mean(each.name.lower(), known)} Correct the label."
                )
        return labels.items

    def as_truth(self, value: list[KittiDetection]) -> list[KittiObject]:
        return [KittiObject(each.name, 0, 0, each.pixels_high, tuple(each.box)) for each in value]

    def add(self, value: list[KittiDetection], truth: list[KittiObject]) -> float:
        objects = hits = misses = 0
        for number, name in enumerate(self._classes):
            found = sorted((d for d in value if d.name.lower() == name), key=lambda d: -d.score)
            near = [each for each in truth if each.name.lower() in (name, _LOOKALIKES.get(name))]
            wanted, matched, ignored = _match(name, found, near)
            self._ranking.add(number, wanted, [each.score for each in found], matched, ignored)
            objects += wanted.sum()
            hits += np.sum(matched & ~ignored)
            misses += np.sum(~matched & ~ignored)
        return share_amiss(objects, hits, misses)

    def figures(self) -> dict[str, float]:
        means = dict(zip(_CRITERIA, self._ranking.mean_precisions(_RECALLS), strict=True))
        means["11-point 3D AP"] = self._ranking.mean_precisions(_RECALLS_BEFORE_2019)[0]
        return {name: mean for name, mean in means.items() if not np.isnan(mean)}


SCORE = KittiPrecision


def _match(
    name: str, found: list[KittiDetection], near: list[KittiObject]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns, for each criterion, the number of objects to find, and which detections match an
    object and which are ignored. The best detection chooses first."""
    in_space, from_above = overlaps([each.box for each in found], [each.box for each in near])
    wanted = np.zeros(len(_CRITERIA), int)
    matched, ignored = np.zeros((2, len(_CRITERIA), len(found)), bool)
    for row, (level, is_from_above, is_loose) in enumerate(_CRITERIA.values()):
        least = (_CAR_OVERLAPS if name == "car" else _OTHER_OVERLAPS)[is_loose]
        counting = [each.name.lower() == name and level.counts(each) for each in near]
        free = set(range(len(near)))
        wanted[row] = sum(counting)
        for column, overlap in enumerate(from_above if is_from_above else in_space):
            is_small = found[column].pixels_high < level.least_pixels_high
            choices = [(counting[each], overlap[each], each) for each in free]
            best = max((choice for choice in choices if choice[1] > least), default=None)
            ignored[row, column] = is_small
            if best:
                counts, _, taken = best
                free.remove(taken)
                matched[row, column], ignored[row, column] = True, is_small or not counts
    return wanted, matched, ignored
