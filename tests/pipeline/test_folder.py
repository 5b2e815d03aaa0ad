import errno
import itertools
import os
import shutil

import pytest

from tests.support.tiny import contents, manifest_in
from tfzoo import TfzooError
from tfzoo.pipeline.folder import ResultFolder
from tfzoo.records.manifest import FileRecord, Manifest
from tfzoo.storage.cache import Cache

OLD = {"model.pb": b"old", "variables/gone": b"old"}
NEW = {"model.pb": b"new", "parts/added": b"new"}


def publish(root, files):
    cache, built = Cache(root / "cache"), root / "built"
    shutil.rmtree(built, ignore_errors=True)
    for name, content in files.items():
        (built / name).parent.mkdir(parents=True, exist_ok=True)
        (built / name).write_bytes(content)
    listed = [FileRecord(name, digest, 3) for name, digest in cache.digests(built).items()]
    manifest = Manifest("net", "ir", tools={"tfzoo": "1"}, status="ok", files=listed)
    ResultFolder(root / "results" / "out", cache).publish(built, manifest)
    return root / "results" / "out"


def payload(out):
    return {name: data for name, data in contents(out).items() if name != "manifest.json"}


def test_a_result_replaces_the_last_one_and_leaves_other_files(tmp_path):
    out = publish(tmp_path, OLD)
    (out / "variables" / "notes.txt").write_bytes(b"mine")
    publish(tmp_path, NEW)
    assert payload(out) == NEW | {"variables/notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["model.pb", "manifest.json", "parts"])
def test_someone_elses_file_is_never_replaced(tmp_path, name):
    out = tmp_path / "results" / "out"
    out.mkdir(parents=True)
    (out / name).write_bytes(b'{"files": []}')
    with pytest.raises(TfzooError, match=name):
        publish(tmp_path, NEW)
    assert contents(out) == {name: b'{"files": []}'}


def test_a_manifest_cannot_claim_files_outside_its_folder(tmp_path):
    out = publish(tmp_path, OLD)
    (out.parent / "precious").write_text("mine")
    record = out / "manifest.json"
    record.write_text(record.read_text().replace("variables/gone", "../precious"))
    publish(tmp_path, NEW)
    assert (out.parent / "precious").exists()


def test_the_working_directory_can_be_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(publish(tmp_path, OLD))
    out = publish(tmp_path, NEW)
    assert out.samefile(".")
    assert payload(out) == NEW


@pytest.mark.parametrize("following", [OLD, NEW])
def test_an_edited_file_is_set_aside_and_the_manifest_says_so(tmp_path, following):
    out = publish(tmp_path, OLD)
    (out / "model.pb").write_bytes(b"first")
    (out / "variables/gone").write_bytes(b"other")
    publish(tmp_path, following)
    assert "set aside as model.pb.edited." in manifest_in(out)["notes"][0]
    (out / "model.pb").write_bytes(b"second")
    assert payload(publish(tmp_path, following)) == following | {
        "model.pb.edited": b"first",
        "model.pb.edited-2": b"second",
        "variables/gone.edited": b"other",
    }
    assert manifest_in(publish(tmp_path, OLD))["notes"] == []


def test_a_deleted_file_is_restored(tmp_path):
    (publish(tmp_path, NEW) / "model.pb").unlink()
    assert payload(publish(tmp_path, NEW)) == NEW


@pytest.mark.parametrize("mode", [0o700, 0o2770])
def test_permissions_outlast_a_new_result(tmp_path, mode):
    out = tmp_path / "results" / "out"
    out.mkdir(parents=True)
    if os.geteuid() == 0:
        os.chown(out, 1234, 5678)
    out.chmod(mode)
    before = out.stat()
    (publish(tmp_path, OLD) / "model.pb").chmod(0o640)
    after = publish(tmp_path, NEW).stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )
    assert (out / "model.pb").stat().st_mode & 0o777 == 0o640


def test_a_full_disk_leaves_the_earlier_result(tmp_path, monkeypatch):
    def full(source, destination):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = publish(tmp_path, OLD)
    monkeypatch.setattr(shutil, "copyfile", full)
    with pytest.raises(OSError, match="No space") as raised:
        publish(tmp_path, NEW)
    assert raised.value.errno == errno.ENOSPC
    assert payload(out) == OLD
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("others", [{}, {"notes.txt": b"mine"}])
def test_a_kill_at_any_step_ends_in_a_whole_result(tmp_path, others):
    def publish_and_die_at(root, fatal_step):
        steps = itertools.count()

        def guarded(function):
            return lambda *a, **k: os._exit(1) if next(steps) == fatal_step else function(*a, **k)

        for name in ("rename", "replace", "unlink", "rmdir", "mkdir"):
            setattr(os, name, guarded(getattr(os, name)))
        publish(root, NEW)
        os._exit(0)

    for step in itertools.count():
        root = tmp_path / str(step)
        out = publish(root, OLD)
        for name, content in others.items():
            (out / name).write_bytes(content)
        if (child := os.fork()) == 0:
            try:
                publish_and_die_at(root, step)
            finally:
                os._exit(2)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        ResultFolder(out, Cache(root / "cache")).check()
        assert payload(out) in (OLD | others, NEW | others)
        assert {file["path"] for file in manifest_in(out)["files"]} == payload(out).keys() - others
        assert list(out.parent.iterdir()) == [out]
        if code != 1:
            break
    assert code == 0
    assert step > 10
