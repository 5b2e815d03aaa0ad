"""Each format gives the same samples however it was saved, or names what is wrong."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tfzoo import TfzooError
from tfzoo.config.data import DataConfig
from tfzoo.data.collection import Collection
from tfzoo.storage.paths import ZOO
from tfzoo.tf import tf

TASKS = {"ssd": "detection", "mask_rcnn": "detection", "openseq2seq": "speech", "avod": "kitti"}


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for family in TASKS:
        shutil.copytree(ZOO / family / "data", family)


def labels(path, task=None, **keys):
    collection = Collection(DataConfig(path, **keys), task or TASKS[Path(path).parts[0]])
    return [collection[number].labels for number in range(len(collection))]


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new), encoding="utf-8", newline="")


def boxes(all_labels):
    objects = [each for one in all_labels for each in one.items]
    return [each.name for each in objects], pytest.approx(
        np.array([o.box for o in objects]), abs=0.11
    )


def write_records(file, numbers):
    with tf.io.TFRecordWriter(file) as writer:
        for number in numbers:
            example, objects = tf.train.Example(), labels("ssd")[number].items
            features = example.features.feature
            features["image/encoded"].bytes_list.value.append(
                Path(f"ssd/{number}.jpg").read_bytes()
            )
            for name, _, (left, top, width, height), *_ in objects:
                features["image/object/class/text"].bytes_list.value.append(name.encode())
                sides = {"xmin": left, "ymin": top, "xmax": left + width, "ymax": top + height}
                for side, place in sides.items():
                    features[f"image/object/bbox/{side}"].float_list.value.append(place / 96)
            writer.write(example.SerializeToString())


def test_voc_coco_and_tfrecords_give_the_same_objects():
    write_records("val.record-00000-of-00002", range(3))
    write_records("val.record-00001-of-00002", range(3, 8))
    names, expected = boxes(labels("ssd"))
    for other in (labels("mask_rcnn"), labels("val.record-*", "detection")):
        assert [each.name for one in other for each in one.items] == names
        assert np.array([each.box for one in other for each in one.items]) == expected


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-99] + b"?" + b[-98:]])
def test_a_damaged_record_is_named(damage):
    write_records("val.record", range(2))
    Path("val.record").write_bytes(damage(Path("val.record").read_bytes()))
    with pytest.raises(TfzooError, match="record 1"):
        labels("val.record", "detection")


def test_vocs_own_folders_with_a_split_and_a_limit():
    expected = labels("ssd")
    for suffix, folder in ((".xml", "Annotations"), (".jpg", "JPEGImages")):
        Path("ssd", folder).mkdir()
        for file in Path("ssd").glob(f"*{suffix}"):
            file.rename(Path("ssd", folder, file.name))
    Path("val.txt").write_text("1\r\n6\r\n")
    assert labels("ssd") == labels("ssd/Annotations") == expected
    assert labels("ssd", split="val.txt") == [expected[1], expected[6]]
    assert labels("ssd", limit=2) == [expected[0], expected[4]]


def test_a_picture_without_labels_is_not_skipped_in_silence():
    Path("ssd/3.xml").unlink()
    assert "3.jpg" in Collection(DataConfig("ssd"), "detection").notes[0]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("openseq2seq/transcripts.csv", ",", ";"),
        ("openseq2seq/transcripts.csv", "\n", "\r\n\r\n"),
        ("openseq2seq/transcripts.csv", "wav_filename", "\ufeffMy set\nWav_Filename"),
        ("openseq2seq/transcripts.csv", "2.wav", "D:\\speech\\2.wav"),
        ("mask_rcnn/instances.json", '{"images"', '\ufeff{"images"'),
        ("mask_rcnn/instances.json", '"category_id": 1', '"category_id": "1"'),
        ("mask_rcnn/instances.json", '"ellipse"', '" ellipse "'),
        ("ssd/0.xml", "<name>", "<name>\r\n "),
        ("avod/label_2/000000.txt", "\n", " \r\n"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(file, old, new):
    family = Path(file).parts[0]
    expected = labels(family)
    edit(file, old, new)
    assert labels(family) == expected


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("openseq2seq/transcripts.csv", "we fix", "we, fix", "Line 3 of"),
        ("openseq2seq/transcripts.csv", "2.wav", "9.wav", "names the file '9.wav'"),
        ("openseq2seq/transcripts.csv", "transcript", "text", "Name that of the text"),
        ("mask_rcnn/instances.json", '"image_id": 2', '"image_id": 99', "image 99"),
        ("mask_rcnn/instances.json", '"category_id": 1', '"category_id": 7', "category_id 7"),
        ("mask_rcnn/instances.json", '"bbox"', '"box"', "of 0.jpg has no 'bbox'"),
        ("mask_rcnn/instances.json", "}]}", "}]", "not valid JSON"),
        ("ssd/2.xml", "</annotation>", "", "2.xml is not valid XML"),
        ("ssd/2.xml", "xmin>", "left>", "has no bndbox/xmin"),
        ("avod/label_2/000001.txt", "Car 0 0", "Car", "Line 1 of .*000001.txt"),
    ],
)
def test_a_fault_is_named(file, old, new, message):
    edit(file, old, new)
    with pytest.raises(TfzooError, match=message):
        labels(Path(file).parts[0])


def test_cocos_own_folders():
    expected = labels("mask_rcnn")
    Path("coco/annotations").mkdir(parents=True)
    content = json.loads(Path("mask_rcnn/instances.json").read_text())
    Path("coco/annotations/instances_val2017.json").write_text(json.dumps(content, sort_keys=True))
    Path("mask_rcnn").rename("coco/val2017")
    assert labels("coco/annotations/instances_val2017.json", "detection") == expected


def test_a_frame_that_lacks_a_file_is_named():
    Path("avod/planes/000001.txt").unlink()
    with pytest.raises(TfzooError, match=r"lacks avod/planes/000001\.txt"):
        labels("avod")


@pytest.mark.parametrize("order", "CF")
def test_a_stacks_rows_come_in_any_order(order):
    values = np.arange(60).reshape(5, 3, 4).copy(order)
    np.savez_compressed("a.npz", x=values)
    collection = Collection(DataConfig("a.npz"), None)
    for number in (3, 0, 4, 4):
        np.testing.assert_array_equal(collection[number].content["x"], values[number])
    np.savez("b.npz", x=values, labels=[1, 2])
    with pytest.raises(TfzooError, match="x has 5, labels has 2"):
        labels("b.npz", "arrays")
