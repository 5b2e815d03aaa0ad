"""Data that would score wrongly in silence is read rightly, or refused by name."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.support.scores import SIZE, found, scored
from tfzoo import TfzooError
from tfzoo.config.data import DataConfig
from tfzoo.data.collection import Collection
from tfzoo.records.labels import ClassLabel, LabelledObject, Objects
from tfzoo.storage.paths import ZOO
from tfzoo.tasks.scoring.names import class_orders
from tfzoo_runtime.pictures.classes import Classes, RankedClass
from tfzoo_runtime.pictures.files import read_image
from tfzoo_runtime.pictures.objects import Detections


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pictures(*names, size=(20, 10), orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size).save(name, "JPEG", exif=exif)


def voc(name, size=(20, 10), label="cat", picture="", encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(
        f'<?xml version="1.0" encoding="{encoding}"?><annotation><filename>{picture}</filename>'
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size><object><name>{label}"
        "</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>5</xmax><ymax>6</ymax></bndbox></object>"
        "</annotation>",
        encoding,
    )


def coco(name, *files):
    images = [{"id": number, "file_name": file} for number, file in enumerate(files)]
    Path(name).write_text(json.dumps({"images": images}))


def examples(path, task=None, **keys):
    collection = Collection(DataConfig(path, **keys), task)
    return [collection[number] for number in range(len(collection))]


def files(path, task=None, **keys):
    return [
        each.content.absolute().relative_to(Path.cwd()).as_posix()
        for each in examples(path, task, **keys)
    ]


def split(*lines):
    Path("split.txt").write_text("\n".join(lines))
    return files("val", split="split.txt")


@pytest.mark.parametrize("line", ["3/a.png", "3/a", "./3/a.png", "val/3/a.png", r"D:\set\3\a.png"])
def test_a_split_line_takes_only_the_file_in_its_folder(line):
    pictures("val/3/a.png", "val/4/a.png", "val/4/b.png")
    assert split(line, "b") == ["val/3/a.png", "val/4/b.png"]


@pytest.mark.parametrize(
    ("line", "message"),
    [("a.png", "could be any of"), ("3/b.png", "names 3/b"), ("train/4/b.png", "names train/")],
)
def test_a_split_line_takes_no_namesake(line, message):
    pictures("val/3/a.png", "val/4/a.png", "val/4/b.png", "train/4/b.png")
    with pytest.raises(TfzooError, match=message):
        split(line)


@pytest.mark.parametrize(
    ("present", "named", "message"),
    [
        (["x/a.jpg", "b.jpg"], ["x/a.jpg", "x/b.jpg"], "names the file 'x/b.jpg'"),
        (["x/a.jpg", "b.jpg"], ["/old/x/a.jpg", "/old/x/b.jpg"], "names the file '/old/x/b.jpg'"),
        (["val/a.jpg", "images/b.jpg"], ["a.jpg", "b.jpg"], "names the file 'b.jpg'"),
        (["a.jpg"], ["x/a.jpg", "y/a.jpg"], "names x/a.jpg.*y/a.jpg, and there is only"),
    ],
)
def test_a_listed_file_is_not_replaced_by_a_namesake(present, named, message):
    pictures(*(f"set/{name}" for name in present))
    coco("set/instances_val.json", *named)
    with pytest.raises(TfzooError, match=message):
        examples("set/instances_val.json")


def test_a_recording_is_not_replaced_by_a_namesake():
    pictures("set/anna/1.wav", "set/2.wav")
    Path("set/list.csv").write_text("wav_filename,transcript\nanna/1.wav,no\nanna/2.wav,010\n")
    with pytest.raises(TfzooError, match=r"names the file 'anna/2\.wav'"):
        examples("set", "speech")
    pictures("set/anna/2.wav")
    assert [each.labels.text for each in examples("set", "speech")] == ["no", "010"]


@pytest.mark.parametrize(("labels", "images"), [("", ""), ("Annotations/", "JPEGImages/")])
def test_an_annotation_takes_only_its_own_picture(labels, images):
    wanted = [f"set/{part}/{images}{stem}.jpg" for part in "ab" for stem in "12"]
    pictures(*wanted)
    for part in "ab":
        for stem in "12":
            voc(f"set/{part}/{labels}{stem}.xml", picture="1.jpg")
    assert files("set") == wanted
    for lost in reversed(wanted[:2]):
        Path(lost).unlink()
        with pytest.raises(TfzooError, match="has no images of its name"):
            examples("set")


@pytest.mark.parametrize("encoding", ["GBK", "gb2312", "Shift_JIS", "utf-16"])
def test_xml_is_read_as_it_declares(encoding):
    pictures("set/1.jfif")
    voc("set/1.xml", label="猫", encoding=encoding)
    Path("set/model.xml").write_text("<net/>")
    (example,) = examples("set")
    assert example.labels.items[0].name == "猫"


@pytest.mark.parametrize("task", [None, "classification"])
@pytest.mark.parametrize("stray", ["preview.png", "cat/a.xml", "notes.xml", "labels.csv"])
def test_class_folders_with_a_stray_file(stray, task):
    pictures("val/cat/a.jpg", "val/cat/b.jfif", "val/dog/a.jpg", f"val/{stray}")
    assert [each.labels.value for each in examples("val", task)] == ["cat", "cat", "dog"]
    assert stray in Collection(DataConfig("val"), task).notes[0]


@pytest.mark.parametrize("encode", [str, str.encode])
def test_the_class_names_of_an_npz_file_stay_text(encode):
    names = ["no", "010", "1.10", "bélier"]
    np.savez("set.npz", x=np.zeros((4, 2)), labels=[encode(name) for name in names])
    assert [each.labels.value for each in examples("set.npz")] == names


def size_as_read(**keys):
    content = examples("set", **keys)[0].content
    return (read_image(content) if isinstance(content, Path) else content).size


@pytest.mark.parametrize("size", [(20, 10), (10, 20)])
def test_the_labels_size_tells_whether_their_tool_turned_the_picture(size):
    pictures("set/1.jpg", orientation=6)
    voc("set/1.xml", size)
    assert size_as_read() == size


@pytest.mark.parametrize(
    ("orientation", "stored", "labelled"),
    [(3, (20, 10), (20, 10)), (6, (10, 10), (10, 10)), (8, (20, 10), (0, 0))],
)
def test_a_turn_that_the_labels_do_not_settle_is_asked_for(orientation, stored, labelled):
    pictures("set/1.jpg", size=stored, orientation=orientation)
    voc("set/1.xml", labelled)
    with pytest.raises(TfzooError, match=r"1\.jpg has an EXIF tag.*model\.data\.exif"):
        examples("set")
    assert size_as_read(exif="ignore") == stored
    assert size_as_read(exif="apply") == (stored if orientation == 3 else stored[::-1])


@pytest.mark.parametrize(
    ("ink", "ground", "shown"), [(255, 255, 0), (0, 0, 255), (255, 0, 0), (40, 200, 200)]
)
def test_a_drawing_shows_on_its_transparent_ground(ink, ground, shown):
    picture = Image.new("LA", (4, 1), (ground, 0))
    picture.putpixel((0, 0), (ink, 255))
    picture.save("drawing.png")
    assert np.asarray(read_image(Path("drawing.png"), "L")).tolist() == [[ink, shown, shown, shown]]


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((50, 10, -20, 30), "ends before it begins"),
        ((10, 50, 20, -30), "ends before it begins"),
        ((0.1, 0.2, 0.5, 0.5), "in fractions"),
        ((300, 10, 20, 20), "outside the picture"),
    ],
)
def test_a_box_in_another_convention_is_refused(box, message):
    labels = Objects(SIZE, [LabelledObject(None, 1, box)])
    with pytest.raises(TfzooError, match=message):
        scored("detection", [(Detections([], 0.5, SIZE), labels)])


def test_a_kitti_box_of_a_negative_size_is_refused():
    shutil.copytree(ZOO / "avod/data", "set")
    Path("set/label_2/000000.txt").write_text("Car 0 0 0 10 90 50 20 1.5 1.6 3.9 0 1 20 0")
    with pytest.raises(TfzooError, match=r"Line 1 of .*negative size"):
        examples("set", "kitti")


@pytest.mark.parametrize(
    "outline", [[[]], [[1, 1, 1, 1, 1, 1]], {"counts": [], "size": [80, 100]}, b""]
)
def test_an_empty_outline_is_no_mask_to_score(outline):
    box = (10, 10, 30, 30)
    value = Detections([found(1, 0.9, box, np.ones((4, 4)))], 0.5, SIZE)
    score = scored("detection", [(value, Objects(SIZE, [LabelledObject(None, 1, box, outline)]))])
    assert score.figures() == pytest.approx({"mAP": 1, "mAP at IoU 0.5": 1})
    assert "Masks are not scored" in score.notes[0]


def classified(order, among, **options):
    pairs = [
        (Classes([RankedClass(order.index(name), "", 1.0)], len(order), 0), ClassLabel(name, among))
        for name in among
    ]
    return scored("classification", pairs, **options)


def test_numbered_folders_count_as_keras_sorts_them():
    by_number = tuple(map(str, range(12)))
    as_text = tuple(sorted(by_number))
    assert class_orders(as_text, 12) == class_orders(("11", "3"), 12) == [as_text, by_number]
    assert classified(as_text, as_text).figures()["top-1"] == 1
    assert classified(by_number, as_text, classes=by_number).figures()["top-1"] == 1


@pytest.mark.parametrize("names", [("1", "2", "3"), ("010", "020"), ("00", "01", "02")])
def test_numbered_folders_with_one_order_leave_no_doubt(names):
    score = classified(names, names)
    assert (score.figures()["top-1"], score.doubts) == (1, [])


def test_names_that_differ_only_in_case():
    assert classified(("a", "A"), ("A", "a"), classes=["a", "A"]).figures()["top-1"] == 1
