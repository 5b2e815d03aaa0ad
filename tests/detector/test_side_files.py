import random

import pytest

from tests.detector.test_training import SSD
from tfzoo.compose.composer import Composer
from tfzoo.config.detector import DetectorConfig
from tfzoo.detector.side_files import pipeline_without_paths, read_labels
from tfzoo.detector.textproto import Message, read_message
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.storage.paths import CONF
from tfzoo_runtime.errors import TfzooError

LABELS = "item { id: 1 name: 'cat' }\nitem: {\n name: '/m/1' id: 3 display_name: \"caf\u00e9\" }\n"


def source_in(folder):
    return Source(None, None, folder, "model")


def test_text_is_read_as_protobuf_reads_it(tmp_path):
    text = (
        '\ufeff# note\r\na { b: 1e-8, c: [1, 2.5] c: -3 d: "x # y" e: SIGMOID f: true g: <h: 2> }'
    )
    (tmp_path / "f").write_bytes(text.encode())
    message = read_message(tmp_path / "f")["a"]
    assert message.get("b", 0.0) == 1e-8
    assert message.all("c", float) == [1, 2.5, -3]
    assert (message.get("d", ""), message.get("e", "")) == ("x # y", "SIGMOID")
    assert message.get("f", False) is True
    assert message["g"].get("h", 0) == 2
    assert message["absent"].get("h", 7) == 7


def test_damaged_text_is_read_or_refused(tmp_path):
    rng, refused = random.Random(0), 0
    texts = [b"a{" * 5000, b"a: [", b"a: '"]
    for _ in range(400):
        data = bytearray(SSD.encode())
        for _ in range(rng.randrange(1, 4)):
            data[rng.randrange(len(data))] = rng.choice(b"{}[]<>:'\"\\#,;-e\x00\xff")
        texts.append(data[: rng.randrange(len(data) // 2, len(data) * 2)])
    for text in texts:
        (tmp_path / "f").write_bytes(text)
        try:
            assert isinstance(read_message(tmp_path / "f"), Message)
        except TfzooError:
            refused += 1
    assert 200 < refused < len(texts)


def test_the_label_map_is_found_by_its_content(tmp_path):
    (tmp_path / "pets.pbtxt").write_text(LABELS, "utf-8")
    (tmp_path / "graph.pbtxt").write_text('node { name: "item" }')
    assert read_labels(source_in(tmp_path), DetectorConfig(), []) == {"1": "cat", "3": "caf\u00e9"}


@pytest.mark.parametrize("other", ["item { id: 1 name: 'dog' }", "item { id: "])
def test_no_labels_are_guessed_between_two_maps(tmp_path, other):
    (tmp_path / "a.pbtxt").write_text(LABELS, "utf-8")
    (tmp_path / "b.pbtxt").write_text(other)
    notes = []
    assert read_labels(source_in(tmp_path), DetectorConfig(), notes) == {}
    assert "unnamed" in notes[0]


def test_the_kept_config_names_no_private_folder(tmp_path):
    (tmp_path / "pipeline.config").write_text(
        SSD + '\nreader { input_path: "/home/me/x" } # /home/me'
    )
    text = pipeline_without_paths(source_in(tmp_path), DetectorConfig())
    assert "num_classes: 2" in text
    assert "/home/me" not in text


def test_each_published_detector_has_its_archive_and_cocos_labels(tmp_path):
    names = [f.stem for f in CONF.glob("model/*.yaml") if "coco.pbtxt" in f.read_text()]
    assert len(names) == 9
    for name in names:
        model = Composer().compose([f"model={name}"]).config.model
        assert name.startswith(model.family)
        assert model.source.url.endswith(".tar.gz")
        assert model.source.licence
        assert bool(model.source.checksum) == (name != "ssd_inception_v2_coco")
        labels = read_labels(source_in(tmp_path), model.detector, [])
        assert (len(labels), labels["1"], labels["90"]) == (80, "person", "toothbrush")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("named", [None, "pets.pbtxt"])
def test_a_label_map_in_utf16_is_refused_by_name(tmp_path, encoding, named):
    (tmp_path / "pets.pbtxt").write_text(LABELS, encoding)
    with pytest.raises(TfzooError, match=r"pets\.pbtxt is saved as UTF-16"):
        read_labels(source_in(tmp_path), DetectorConfig(label_map=named), [])


@pytest.mark.parametrize(
    ("content", "told"),
    [(LABELS.encode("cp1252"), "not saved as UTF-8"), (b"item { ID: 1 name: 'a' }", "lacks its")],
)
def test_a_label_map_that_would_be_misread_is_named(tmp_path, content, told):
    (tmp_path / "pets.pbtxt").write_bytes(content)
    notes = []
    assert read_labels(source_in(tmp_path), DetectorConfig(), notes) == {}
    assert told in notes[0]
    assert "pets.pbtxt" in notes[0]


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_label_map_is_found_behind_a_long_comment(tmp_path, newline):
    text = "# A licence, or a list of sources.\n" * 500 + LABELS
    (tmp_path / "pets.pbtxt").write_text(text, "utf-8-sig", newline=newline)
    assert read_labels(source_in(tmp_path), DetectorConfig(), []) == {"1": "cat", "3": "caf\u00e9"}


def test_a_message_that_comes_twice_is_merged(tmp_path):
    (tmp_path / "f").write_text("a { b: 1 c: 1 } a { c: 2 }")
    merged = read_message(tmp_path / "f")["a"]
    assert (merged.get("b", 0), merged.get("c", 0)) == (1, 2)
