"""COCO's mean average precision, of boxes and of masks.

pycocotools matches each picture's detections. It would rank them in memory, so `Ranking` does that.
"""

import io
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from PIL import Image
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval, Params

from tfzoo.records.labels import LabelledObject, Objects
from tfzoo.records.plain import Json
from tfzoo.tasks.base import Score
from tfzoo.tasks.scoring.names import ClassNumbers
from tfzoo.tasks.scoring.ranking import Ranking, share_amiss
from tfzoo_runtime.errors import TfzooError, did_you_mean
from tfzoo_runtime.pictures.class_names import class_names
from tfzoo_runtime.pictures.objects import Detection, Detections

if TYPE_CHECKING:
    from tfzoo_runtime import Model

Shape = Literal["bbox", "segm"]
_COCO = Params("bbox")
_PASSED_OVER = -1  # as an area: COCO counts nothing against what is outside its range of areas
_NAME_THEM = "Name the model's classes with model.detector.label_map, or the option `classes`."


class MeanAveragePrecision(Score[Detections, list[Json]]):
    """The truth is a list of COCO's annotations."""

    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        self._names = class_names(model, first=1)
        self._numbers = ClassNumbers(self._names)
        self._boxes, self._masks = (Ranking(len(_COCO.iouThrs)) for _ in range(2))
        self._model_has_masks = self._some_not_outlined = False
        self._is_against_source = False

    def truth_in(self, labels: Objects, value: Detections) -> list[Json]:
        if labels.size not in (None, value.size):
            raise TfzooError(
                f"Its labels are for a width and height of {labels.size}, but the picture, turned "
                f"as its EXIF tag says, has {value.size}. Correct the labels or the picture."
            )
        _require_sound([each.box for each in labels.items], value.size)
        return [
            _annotation(
                self._number_of(each),
                each.box,
                _outline(each.outline, value.size) if each.outline else None,
                iscrowd=each.crowd,
                area=_PASSED_OVER if each.difficult else 1,
            )
            for each in labels.items
        ]

    def as_truth(self, value: Detections) -> list[Json]:
        """Returns the confident detections, or the best. The rest may be found, but need not be."""
        self._is_against_source = True
        wanted, found = max(len(value.confident), 1), self._as_annotations(value)
        return found[:wanted] + [each | {"area": _PASSED_OVER} for each in found[wanted:]]

    def add(self, value: Detections, truth: list[Json]) -> float:
        found = self._as_annotations(value)
        self._model_has_masks |= any(each.mask is not None for each in value.all)
        self._some_not_outlined |= any("segmentation" not in each for each in truth)
        if all("segmentation" in each for each in truth + found):
            _rank(self._masks, _matches(truth, found, "segm", value.size), value.min_score)
        elif self._model_has_masks:
            self.notes = ["Masks are not scored, as not every labelled object has an outline."]
        return _rank(self._boxes, _matches(truth, found, "bbox", value.size), value.min_score)

    def figures(self) -> dict[str, float]:
        boxes = self._boxes.mean_precisions(_COCO.recThrs)
        if np.isnan(boxes).all():
            return {}
        figures = {"mAP": boxes.mean(), "mAP at IoU 0.5": boxes[0]}
        if self._model_has_masks and not self._some_not_outlined:
            figures["mask mAP"] = self._masks.mean_precisions(_COCO.recThrs).mean()
        return figures

    def _as_annotations(self, value: Detections) -> list[Json]:
        found = [_found(each, value.size) for each in value.all]
        if self._is_against_source:  # an empty shape would not even match itself
            return [each | {"area": _PASSED_OVER} if _is_empty(each) else each for each in found]
        return found

    def _number_of(self, labelled: LabelledObject) -> int:
        """Returns the model's class. Names come first, as each tool numbers classes its own way."""
        name, number = labelled.name, labelled.number
        if name and self._names:
            if (named := self._numbers.find(name)) is not None:
                return named
            hint = did_you_mean(name, self._names.values())
            raise TfzooError(f"Its class '{name}' is unknown to the model.{hint} {_NAME_THEM}")
        if number is None or number < 1 or (self._names and number not in self._names):
            raise TfzooError(f"Its class {name or number} is unknown to the model. {_NAME_THEM}")
        return number


SCORE = MeanAveragePrecision


def _require_sound(boxes: list[tuple[float, ...]], size: tuple[int, int]) -> None:
    """Refuses boxes that no detection could match, as they were written in another convention."""
    for left, top, width, height in boxes:
        corners = [left, top, left + width, top + height]
        if not np.isfinite(corners).all() or min(width, height) < 0:
            fault = "ends before it begins. Put xmin left of xmax, and ymin above ymax"
        elif left > size[0] or top > size[1] or min(corners[2:]) < 0:
            fault = f"lies outside the picture of {size[0]} by {size[1]}. Correct the label"
        elif min(width, height) > 0 and max(corners) <= 1 < min(size):
            fault = "is in fractions of the picture. Write it in pixels"
        else:
            continue
        raise TfzooError(f"Its box [{', '.join(f'{side:g}' for side in corners)}] {fault}.")


def _annotation(number: int, box: Any, outline: Json | None, **details: float) -> Json:
    masked = {"segmentation": outline} if outline else {}
    return {"category_id": number, "bbox": list(box), "iscrowd": 0, "area": 1} | masked | details


def _found(detection: Detection, size: tuple[int, int]) -> Json:
    left, top, right, bottom = detection.corners
    outline = None if detection.mask is None else _encoded(detection.covered(size))
    box = (left, top, right - left, bottom - top)
    return _annotation(detection.number, box, outline, score=detection.score)


def _is_empty(annotation: Any) -> bool:
    outline = annotation.get("segmentation")
    return min(annotation["bbox"][2:]) <= 0 or bool(outline and not run_lengths.area(outline))


def _encoded(mask: np.ndarray) -> Any:
    return run_lengths.encode(np.asfortranarray(mask, np.uint8))


def _outline(given: Any, size: tuple[int, int]) -> Any:
    """Returns polygons, run lengths or a PNG mask as compressed run lengths; None if empty."""
    width, height = size
    try:
        if isinstance(given, bytes):
            outline = _encoded(np.asarray(Image.open(io.BytesIO(given)).convert("L")) > 0)
        elif isinstance(given, list):
            # Fewer than three points enclose nothing.
            polygons = [list(map(float, each)) for each in given if len(each) >= 6]
            if not polygons:
                return None
            outline = run_lengths.merge(run_lengths.frPyObjects(polygons, height, width))
        elif not given["counts"]:
            return None
        elif isinstance(given["counts"], list):
            outline = run_lengths.frPyObjects(given, *given["size"])
        else:
            outline = given
        if list(outline["size"]) != [height, width]:
            raise ValueError("it has not the size of the picture")
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise TfzooError(f"An object's mask is unreadable: {error}. Correct it.") from error
    return outline if run_lengths.area(outline) else None


def _matches(
    truth: list[Json], found: list[Json], shape: Shape, size: tuple[int, int]
) -> list[Any]:
    """Returns how the detections of each class in one picture match its objects."""
    categories = [{"id": number} for number in {each["category_id"] for each in truth + found}]
    picture = {"id": 1, "width": size[0], "height": size[1]}

    def indexed(annotations: list[Json]) -> COCO:
        numbered = [each | {"id": n, "image_id": 1} for n, each in enumerate(annotations, 1)]
        index: Any = COCO()
        index.dataset = {"images": [picture], "categories": categories, "annotations": numbered}
        index.createIndex()
        return index

    with redirect_stdout(io.StringIO()):  # it prints each step
        matcher: Any = COCOeval(indexed(truth), indexed(found), shape)
        matcher.params.areaRng, matcher.params.maxDets = _COCO.areaRng[:1], _COCO.maxDets[-1:]
        matcher.evaluate()
    return list(filter(None, matcher.evalImgs))


def _rank(ranking: Ranking, matches: list[Any], min_score: float) -> float:
    """Adds the matches, and returns how far the confident ones are amiss, over all overlaps."""
    objects = hits = misses = 0
    for each in matches:
        scores, wanted = np.array(each["dtScores"]), int(np.sum(each["gtIgnore"] == 0))
        matched, ignored = each["dtMatches"] > 0, each["dtIgnore"].astype(bool)
        ranking.add(int(each["category_id"]), [wanted] * len(matched), scores, matched, ignored)
        objects += wanted * len(matched)
        hits += np.sum(matched & ~ignored)
        misses += np.sum(~matched & ~ignored & (scores >= min_score))
    return share_amiss(objects, hits, misses)
