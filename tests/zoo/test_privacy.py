"""No byte of a result or a zoo tells of the user's samples, files or secrets."""

import lzma
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tfzoo
from tests.support.tiny import contents
from tests.zoo.test_zoo import MODEL, served, train  # noqa: F401
from tfzoo.cli import main
from tfzoo.pipeline import isolation, runner
from tfzoo_runtime.parity import check_parity
from tfzoo_runtime.reference import Reference

pytestmark = pytest.mark.usefixtures("in_this_process")
PICTURES = Path("ward secret/val")
SLOW = ["saved_model", "ir", "ir_myriad", "oak", "onnx", "tflite"]
INT8 = [f"{target} target.precision=int8" for target in ("ir", "onnx", "tflite")]


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.setattr(isolation, "run", runner.run)


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """The pixels of pictures whose names, like those of all their folders, hold "secret"."""
    (tmp_path / "secret home/conf/model").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "secret home")
    Path("conf/model/net.yaml").write_text(MODEL.replace("data: val", f"data: {PICTURES}"))
    rng, made = np.random.default_rng(0), []
    for number in range(48):
        folder = PICTURES / ("red", "green", "blue")[number % 3]
        folder.mkdir(parents=True, exist_ok=True)
        made.append(rng.integers(0, 100, (4, 4, 3), np.uint8))
        made[-1][..., number % 3] += 150
        Image.fromarray(made[-1]).save(folder / f"secret, Ada secret {number}.png")
    (PICTURES / "red/secret notes.doc").touch()
    train(5)
    return made


def rebuild(*words):
    usual = ["-cd", "conf", "out=zoo", "cache=secret-cache", "benchmark.runs=1"]
    return main(["rebuild", "net", *usual, *words])


def unpacked(root):
    """Yields the name and the bytes of each file, hidden or within an archive."""
    for name, data in contents(Path(root)).items():
        yield name, name.encode() + (lzma.decompress(data) if name.endswith(".xz") else data)
        if name.endswith(".npz"):
            with zipfile.ZipFile(Path(root, name)) as archive:
                yield from ((name, archive.read(member)) for member in archive.namelist())


def assert_nothing_private(root, samples, markers=("secret",)):
    places = (Path.cwd().parent, Path(tfzoo.__file__).parents[1], np.__path__[0])
    needles = [str(each).encode() for each in (*markers, *places, "data:image")]
    for pixels in samples:
        forms = (pixels, np.float32(pixels), np.float32(pixels) / 255, np.float32(pixels / 255))
        needles += [form.tobytes()[:48] for form in forms]
    found = {(name, each) for name, data in unpacked(root) for each in needles if each in data}
    assert not found


@pytest.mark.parametrize(
    "target", ["frozen_pb", *(pytest.param(each, marks=pytest.mark.slow) for each in SLOW + INT8)]
)
def test_a_zoo_holds_nothing_private(samples, target):
    words = f"target={target}".split()
    assert rebuild(*words, "zoo.url=https://me:secret@example.org/zoo?k=secret#secret") == 0
    train(6)
    assert rebuild(*words) == 0
    assert_nothing_private("zoo", samples)
    for folder in Path("zoo/net").iterdir():
        assert check_parity(folder, runs=1).verdict == "passed"
        stored = Reference.open(folder).inputs["x:0"]
        assert all(abs(stored - pixels / 255).max() > 0.05 for pixels in samples)
    fingerprint = tfzoo.pull("zoo")[0].figures.verify.fingerprint["y:0"]
    model = tfzoo.load(Path("zoo", tfzoo.pull("zoo")[0].folder))
    assert not any(np.allclose(model(p[None] / 255)["y:0"], fingerprint, 0, 1e-6) for p in samples)


def test_a_failure_is_stored_without_what_the_terminal_shows(samples, capsys, monkeypatch):
    def fails(*words):
        assert rebuild(*words) == 1
        assert_nothing_private("zoo", samples)
        return capsys.readouterr().err

    assert rebuild() == 0
    assert "secret run" in fails("checkpoint='secret run/secret.ckpt'")
    fails("model.data=secretfolder")
    fails("model.data=secret/a.npz,secret/b.npz")
    fails("model.processing_options.classes=secret/names.txt")
    fails("model.data=[secret/a]")
    fails("verify.inputs=secret.npz")
    broken = PICTURES / "blue/secret, Ada secret 11.png"
    broken.write_bytes(b"cut")
    assert str(broken) in fails()
    broken.unlink()
    monkeypatch.setattr(runner, "download", lambda *_: broken.absolute().read_text())
    fails()
    assert "tfzoo/pipeline/runner.py" in Path("zoo/net/frozen_pb/failed.json").read_text()


@pytest.mark.parametrize("key", ["model.data", "verify.inputs"])
def test_arrays_stay_private(samples, key):
    stack = np.float32(samples) / 255
    np.savez("secret.npz", x=stack if key == "model.data" else stack[:1])
    assert rebuild("model.data=null", f"{key}=secret.npz") == 0
    assert_nothing_private("zoo", samples)


def test_a_download_is_stored_without_its_secrets(samples, served):  # noqa: F811
    address = served.replace("//", "//secret:secret@").removesuffix("zoo")
    for name, code in (("net.pb", 0), ("gone.pb", 1)):
        assert rebuild(f"checkpoint='{address}{name}?any=secret&id=secret#secret'") == code
        assert_nothing_private("zoo", samples)
    assert tfzoo.pull("zoo")[0].figures.source.location == served.replace("zoo", "net.pb")


@pytest.mark.usefixtures("stored_zoo")
def test_a_rebuild_names_what_an_earlier_release_stored_and_the_cure_removes_it(capsys):
    words = ["rebuild", "colours", "-cd", "conf", "out=zoo", "cache=cache", "target=frozen_pb"]
    words += ["strict=false", "benchmark.runs=1"]
    assert main(words) == 0
    warning, offered = capsys.readouterr().err, tfzoo.pull("zoo")
    assert "colours/frozen_pb@c608918a: samples in" in warning
    assert "recurrent/stepped: paths" in warning
    assert "colours/frozen_pb:" not in warning
    assert main([*re.search(r"run: tfzoo (scrub) (.*)", warning).groups(), "cache=cache"]) == 0

    pictures = [np.asarray(Image.open(file)) for file in Path("data").glob("*/*.png")]
    assert_nothing_private("zoo", pictures, ("holiday", "/home/ada", "first/colours"))
    assert [each.pinned_name for each in tfzoo.pull("zoo")] == [e.pinned_name for e in offered]
    for offer in offered:
        assert tfzoo.load(tfzoo.pull("zoo", offer.pinned_name, offer.version, cache="cache"))
    assert check_parity("zoo/recurrent/stepped", runs=1).verdict == "passed"
    assert main(words) == 0
    assert "private" not in capsys.readouterr().err
