import random
import tarfile

import pytest

from tests.sources.download.server import tar, zipped
from tests.support.tiny import contents
from tfzoo import TfzooError
from tfzoo.sources.download import archives

FILES = {"net/model.meta": b"graph" * 100, "net/model.index": bytes(range(256))}


def unpack(root, data, max_gb=1):
    (root / "deep" / "out").mkdir(parents=True)
    (root / "archive").write_bytes(data)
    archives.unpack(root / "archive", root / "deep" / "out", max_gb)
    return contents(root / "deep" / "out")


@pytest.mark.parametrize("kind", ["w", "w:gz", "w:bz2", "w:xz", "zip"])
def test_each_kind_is_known_by_its_content(tmp_path, kind):
    members = FILES | {"__MACOSX/net/._model.meta": b"litter"}
    assert unpack(tmp_path, zipped(members) if kind == "zip" else tar(members, kind)) == FILES
    assert archives.is_archive(tmp_path / "archive")


@pytest.mark.parametrize("pack", [tar, zipped])
@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "..\\escaped", "C:/a", None])
def test_no_member_leaves_the_folder(tmp_path, pack, name):
    with pytest.raises(TfzooError, match="outside its folder"):
        unpack(tmp_path, pack({name or str(tmp_path / "escaped"): b"x"}))
    assert list(contents(tmp_path)) == ["archive"]


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
def test_no_link_leaves_the_folder(tmp_path, kind):
    with pytest.raises(TfzooError, match="outside its folder"):
        unpack(tmp_path, tar({"link": (kind, ".."), "link/escaped": b"x"}))
    assert list(contents(tmp_path)) == ["archive"]


def test_an_inner_link_becomes_a_copy_and_a_pipe_nothing(tmp_path):
    members = {"a/x": b"x", "a/y": (tarfile.SYMTYPE, "x"), "pipe": (tarfile.FIFOTYPE, "")}
    assert unpack(tmp_path, tar(members)) == {"a/x": b"x", "a/y": b"x"}
    assert not (tmp_path / "deep" / "out" / "pipe").exists()


@pytest.mark.parametrize("pack", [tar, zipped])
def test_a_bomb_is_refused_before_it_is_written(tmp_path, pack):
    with pytest.raises(TfzooError, match=r"more than 0\.001 GB"):
        unpack(tmp_path, pack({"zeros": bytes(5_000_000)}), max_gb=0.001)
    assert contents(tmp_path / "deep") == {}


@pytest.mark.parametrize("pack", [tar, zipped])
def test_too_many_members_are_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 1)
    with pytest.raises(TfzooError, match="members"):
        unpack(tmp_path, pack(FILES))


def test_a_git_lfs_pointer_is_named(tmp_path):
    with pytest.raises(TfzooError, match="git lfs pull"):
        unpack(tmp_path, b"version https://git-lfs.github.com/spec/v1\n")


@pytest.mark.parametrize("pack", [tar, zipped, lambda files: tar(files, "w:xz")])
def test_a_fuzzed_archive_gives_true_content_or_a_message(tmp_path, pack):
    rng, refused = random.Random(0), 0
    for trial in range(150):
        data = bytearray(pack(FILES))
        if trial % 3:
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        else:
            del data[rng.randrange(len(data)) :]
        try:
            assert unpack(tmp_path / str(trial), data).items() <= FILES.items()
        except TfzooError:
            refused += 1
    assert refused > 75
