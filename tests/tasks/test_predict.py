import numpy as np
import pytest
from PIL import Image

import tfzoo
from tests.support import samples
from tfzoo import cli
from tfzoo.tasks import registry as tasks

IMAGE = np.random.default_rng(0).uniform(-1, 1, (1, 32, 32, 3)).astype(np.float32)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return str(samples.converted("ugatit", "ir").folder)


def test_an_image_is_translated(folder):
    pixels = np.round((IMAGE[0] + 1) * 127.5).astype(np.uint8)
    Image.fromarray(pixels).convert("RGBA").save("face.png")
    (made,) = tfzoo.load(folder)({"IteratorGetNext:0": pixels[None] / 127.5 - 1}).values()

    assert cli.main(["predict", folder, "face.png"]) == 0
    np.testing.assert_allclose(Image.open("face.predicted.png"), (made[0] + 1) * 127.5, atol=0.51)


def test_images_of_any_size_go_into_one_folder(folder):
    Image.new("L", (100, 70), 90).save("a.jpg")
    Image.new("RGB", (9, 9), "red").save("b.png")

    assert cli.main(["predict", folder, "a.jpg", "b.png", "--out", "made"]) == 0
    assert [Image.open(f"made/{name}.predicted.png").size for name in "ab"] == [(32, 32)] * 2


@pytest.mark.parametrize("key", ["IteratorGetNext:0", "IteratorGetNext", "arr_0"])
def test_arrays_in_and_out(key, folder):
    np.savez("in.npz", **{key: IMAGE})
    expected = tfzoo.load(folder)({"IteratorGetNext:0": IMAGE})

    assert cli.main(["predict", folder, "in.npz", "-o", "out.npz"]) == 0
    np.testing.assert_equal(dict(np.load("out.npz")), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.png"], "absent.png is not a file"),
        (["text.png"], "Cannot read text.png as an image"),
        (["text.npz"], "with the keys IteratorGetNext:0"),
        (["pickled.npz"], "not an .npz file of arrays"),
        (["a.png", "--out", "a.png"], "would overwrite"),
        (["a.png", "--out", "a.what"], "End --out in .png"),
        (["a.png", "text.png", "--out", "one.png"], "same file"),
        (["a.png", "--out", "a.png/inside/b.png"], "choose another with --out"),
    ],
)
def test_bad_input_gets_a_message(arguments, message, folder, tmp_path, capsys):
    Image.new("RGB", (8, 8)).save("a.png")
    np.savez("pickled.npz", np.array([{}]))
    for name in ("text.png", "text.npz"):
        (tmp_path / name).write_text("hello")

    assert cli.main(["predict", folder, *arguments]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", ["a.npz", "a.png", "a.jpg"])
def test_a_fuzzed_file_is_read_or_refused(name, folder, tmp_path):
    np.savez_compressed("a.npz", IMAGE.round())
    for picture in ("a.png", "a.jpg"):
        Image.new("RGB", (8, 8), "red").save(picture)
    file, model, rng = tmp_path / name, tfzoo.load(folder), np.random.default_rng(0)
    kind = tasks.find("arrays" if name == "a.npz" else "image")
    whole, refused = file.read_bytes(), 0
    for at in rng.integers(-90, 90, 200):  # the headers are at the two ends
        content = bytearray(whole)
        content[at % len(whole)] ^= 1 << rng.integers(8)
        file.write_bytes(content)
        try:
            kind.predict(model, [file])
        except tfzoo.TfzooError:
            refused += 1
    assert refused


def test_an_unknown_processing_lists_the_known():
    with pytest.raises(tfzoo.TfzooError, match="kitti, segmentation, speech"):
        tasks.find("audio")
