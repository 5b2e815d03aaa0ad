"""Each metric, against its library or a figure worked out by hand."""

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.support.scores import SIZE, found, scored
from tfzoo import TfzooError
from tfzoo.records.labels import KittiObject, KittiObjects, LabelledObject, Objects, Transcript
from tfzoo.tasks.kitti import labels as kitti
from tfzoo.tasks.kitti.overlap import overlaps
from tfzoo.tasks.scoring import ranking
from tfzoo.tasks.scoring.names import ClassNumbers
from tfzoo_runtime.pictures.objects import Detections


def test_map_is_that_of_pycocotools_on_the_whole_set(monkeypatch):
    monkeypatch.setattr(ranking, "_ROWS_AT_ONCE", 7)
    rng, pairs, truths, results = np.random.default_rng(0), [], [], []
    for image in range(30):
        objects, detections = [], []
        for _ in range(rng.integers(5)):
            number, box, crowd = int(rng.integers(1, 4)), rng.uniform(10, 40, 4), rng.random() < 0.1
            objects.append(LabelledObject(None, number, tuple(box), crowd=crowd))
            entry = {"image_id": image, "category_id": number, "bbox": list(box), "area": 1}
            truths.append(entry | {"id": len(truths) + 1, "iscrowd": crowd})
            for _ in range(rng.integers(4)):
                near, score = box + rng.normal(0, 1.5, 4), round(rng.random(), 1)  # scores tie
                guess = number if rng.random() < 0.8 else 4
                detections.append(found(guess, score, near))
                results.append(entry | {"category_id": guess, "bbox": list(near), "score": score})
        pairs.append((Detections(detections, 0.3, SIZE), Objects(SIZE, objects)))
    whole = COCO()
    images, categories = ([{"id": number} for number in range(count)] for count in (30, 5))
    whole.dataset = {"info": {}, "images": images, "categories": categories, "annotations": truths}
    whole.createIndex()
    reference = COCOeval(whole, whole.loadRes(results), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()

    figures = scored("detection", pairs).figures()
    assert list(figures.values()) == pytest.approx(reference.stats[:2])
    assert 0.1 < figures["mAP"] < 0.9


def test_a_detector_agrees_wholly_with_itself_and_not_with_another():
    full, empty = np.ones((3, 3)), np.zeros((3, 3))
    sure = [found(1, 0.9, (0, 0, 9, 9), full), found(1, 0.8, (20, 0, 9, 9), empty)]
    pictures = [[*sure, found(1, 0.2, (40, 0, 9, 9), full)], [found(1, 0.1, (0, 0, 9, 9), full)]]
    values = [Detections(each, 0.3, SIZE) for each in pictures]
    score = scored("detection", [])
    assert [score.add(value, score.as_truth(value)) for value in values] == [0, 0]
    assert list(score.figures().values()) == pytest.approx([1, 1, 1])
    assert score.difference(Detections([found(2, 0.9, (0, 0, 9, 9))], 0.3, SIZE), values[1]) == 1


def test_names_win_over_numbers_and_a_difficult_object_need_not_be_found():
    box = (10, 10, 20, 20)
    hidden = LabelledObject("cat", None, (50, 50, 9, 9), difficult=True)
    labels = Objects(SIZE, [LabelledObject("Dog", 0, box), hidden])
    pairs = [(Detections([found(2, 0.9, box)], 0.3, SIZE), labels)]
    assert scored("detection", pairs, classes=["cat", "dog"]).figures()["mAP"] == pytest.approx(1)
    with pytest.raises(TfzooError, match="'Dog' is unknown"):
        scored("detection", pairs, classes=["cat"])
    with pytest.raises(TfzooError, match="EXIF"):
        scored("detection", [(pairs[0][0], Objects(SIZE[::-1], []))])


@pytest.mark.parametrize(
    "outline",
    [
        [[10, 10, 30, 10, 30, 24.4, 10, 24.4]],
        [["10", 10, 30, 10, 30, 24.4, 10, 24.4], [1, 2]],
        {"size": [80, 100], "counts": [810, *[14, 66] * 19, 14, 5656]},
    ],
)
def test_masks_have_a_figure_of_their_own(outline):
    box = (10, 10, 20, 21)
    value = Detections([found(1, 0.9, box, np.ones((5, 5)))], 0.3, SIZE)
    figures = scored("detection", [(value, Objects(SIZE, [LabelledObject(None, 1, box, outline)]))])
    # The outline covers 14 of 21 rows, which passes four of the ten overlaps.
    assert list(figures.figures().values()) == pytest.approx([1, 1, 0.4])


def test_error_rates_are_over_all_words_and_ignore_case_and_punctuation():
    pairs = [
        ("its a cat", Transcript("It\u2019s a  CAT.")),
        ("well known", Transcript("well-known 1")),
    ]
    score = scored("speech", pairs, alphabet=" abcdefghijklmnopqrstuvwxyz'")
    assert score.figures() == pytest.approx({"WER": 2 / 6, "CER": 3 / 22})
    assert score.notes == ["The transcripts hold symbols that the model cannot write: 1."]


def test_psnr_of_a_known_error():
    score = scored("image", [])
    score.add(Image.new("L", (4, 9), 110), Image.new("L", (4, 9), 100))
    assert score.figures()["PSNR"] == pytest.approx(20 * np.log10(25.5))
    assert score.figures()["SSIM"] == pytest.approx(22006.5 / 22106.5)


def car(x, y=1.5, yaw=0.0):
    return np.array([x, y, 20, 4, 2, 1.5, yaw])


def test_turned_boxes_overlap_as_geometry_says():
    in_space, from_above = overlaps([car(0)], [car(0), car(1), car(0, 2, np.pi / 2), car(9)])
    assert from_above[0] == pytest.approx([1, 6 / 10, 4 / 12, 0])
    assert in_space[0] == pytest.approx([1, 6 / 10, 4 / 20, 0])
    square, octagon = np.array([0, 0, 0, 1, 1, 1, 0.3]), 2 * (np.sqrt(2) - 1)
    turned = square + np.eye(7)[6] * np.pi / 4
    assert overlaps([square], [turned])[0] == pytest.approx(octagon / (2 - octagon))


def test_kitti_still_wants_an_object_that_only_a_speck_matched():
    objects = [KittiObject("Car", 0, 0, 50, tuple(car(x))) for x in (0, 10)]
    value = [kitti.KittiDetection("Car", 0.9, car(x), high) for x, high in ((0, 50), (10, 10))]
    figures = scored("kitti", [(value, KittiObjects(objects))], classes=["Car"]).figures()
    assert figures["3D AP"] == pytest.approx(0.5)


def test_kitti_ignores_vans_and_what_is_too_hard_or_too_small():
    def labelled(name, x, occlusion=0):
        return KittiObject(name, 0, occlusion, 50, tuple(car(x)))

    objects = [labelled("Car", 0), labelled("Car", 10), labelled("Van", 20), labelled("Car", 30, 2)]
    places = {20: 50, 40: 10, 50: 50, 0: 50, 11: 50}  # a van, a speck, nothing, a hit, a near miss
    value = [
        kitti.KittiDetection("Car", -n, car(x), high) for n, (x, high) in enumerate(places.items())
    ]
    figures = scored("kitti", [(value, KittiObjects(objects))], classes=["Car"]).figures()
    assert figures["3D AP"] == pytest.approx(0.5 * 20 / 40)
    assert figures["11-point 3D AP"] == pytest.approx(0.5 * 6 / 11)
    assert figures["hard 3D AP"] == pytest.approx(0.5 * 13 / 40)
    assert figures["loose 3D AP"] == pytest.approx(2 / 3)
    with pytest.raises(TfzooError, match="'Lorry' is unknown"):
        scored("kitti", [([], KittiObjects([labelled("Lorry", 0)]))], classes=["Car"])


def test_a_class_is_found_as_people_spell_it_and_a_shared_name_is_refused():
    names = ["Caf\u00e9", "n01440764 tench, Tinca tinca", "crane", "crane", "traffic light"]
    numbers = ClassNumbers(dict(enumerate(names)))
    asked = ["cafe\u0301", "n01440764", "Traffic\u00a0light ", "traffic"]
    assert list(map(numbers.find, asked)) == [0, 1, 4, None]
    with pytest.raises(TfzooError, match="any of the model's 2, 3"):
        numbers.find("crane")
