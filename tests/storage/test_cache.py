import hashlib
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tfzoo import cli
from tfzoo.storage import cache_places
from tfzoo.storage.cache import PROVISIONAL, Cache
from tfzoo.storage.ownership import Receipts


def build(folder):
    (folder / "weights").write_bytes(b"w" * (2 << 20))
    return {"answer": 42}


def flip_keeping_size_and_date(entry):
    file = entry.folder / "weights"
    before = file.stat()
    file.write_bytes(b"x" + file.read_bytes()[1:])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def edit_record(entry):
    record = entry.folder.parent / "entry.json"
    record.write_text(record.read_text().replace('"answer": 42', '"answer": 43'))


@pytest.mark.parametrize(
    "damage",
    [
        flip_keeping_size_and_date,
        edit_record,
        lambda entry: (entry.folder / "weights").unlink(),
        lambda entry: (entry.folder / "stray").touch(),
        lambda entry: (entry.folder.parent / "entry.json").write_text("[1"),
    ],
)
def test_a_damaged_entry_is_rebuilt(tmp_path, damage):
    cache = Cache(tmp_path)
    first = cache.entry("kind", "key", build)
    time.sleep(0.05)  # old enough for its digest to be remembered
    assert cache.entry("kind", "key", build).cached
    damage(first)
    again = cache.entry("kind", "key", build)
    assert (again.cached, again.files, again.data) == (False, first.files, {"answer": 42})


def test_a_failed_build_leaves_nothing(tmp_path):
    def fail(folder):
        build(folder)
        raise KeyboardInterrupt

    cache = Cache(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        cache.entry("kind", "key", fail)
    assert list(cache.homes()) == []


def test_of_many_who_want_an_entry_one_builds_it(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        entries = list(pool.map(lambda _: Cache(tmp_path).entry("kind", 1, build), range(8)))
    assert sum(not entry.cached for entry in entries) == 1


def test_pruning_takes_only_what_is_old_and_not_in_the_making(tmp_path, capsys):
    cache = Cache(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    for key in ("old", "new", "locked"):
        cache.entry("kind", key, build)
    for key in ("old", "locked"):
        os.utime(cache.home("kind", key), (0, 0))
    with cache.lock(cache.home("kind", "locked")):
        assert cli.main(["cache", "prune", f"cache={tmp_path}"]) == 0
    assert [bool(cache.find("kind", key)) for key in ("old", "new", "locked")] == [0, 1, 1]
    assert "Pruned 1 entries, 2.1 MB" in capsys.readouterr().out
    cli.main(["cache", "prune", "--all", f"cache={tmp_path}"])
    assert list(cache.homes()) == []
    assert (tmp_path / "notes.txt").exists()


def test_pruning_a_working_folder_takes_nothing_of_the_users(tmp_path, capsys):
    digest = "ab" * 32
    names = ["checkpoints/run/model.index", "checkpoints/run.partial/x", "digests/list.txt"]
    names += [f"blobs/{digest}/weights", f"digests/{digest}", "launches/monday/log"]
    for name in names:
        (tmp_path / "v1" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "v1" / name).write_text("mine")
    Cache(tmp_path).entry("evidence", "key", lambda folder: {PROVISIONAL: True})
    (tmp_path / "v1/launches/tmpab_12345").mkdir()
    os.utime(tmp_path / "v1/launches/tmpab_12345", (0, 0))
    os.utime(tmp_path / "v1/launches/monday", (0, 0))
    assert cli.main(["cache", "prune", "--all", f"cache={tmp_path}"]) == 0
    assert "Pruned 2 entries" in capsys.readouterr().out
    assert [(tmp_path / "v1" / name).read_text() for name in names] == ["mine"] * len(names)


def test_pruning_takes_the_notes_on_what_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr("tfzoo.storage.paths.user_cache", lambda: tmp_path / "user")
    receipts, kept, gone = Receipts("predict"), tmp_path / "kept", tmp_path / "gone"
    for folder in (kept, gone):
        receipts.write({folder / "boxes.txt": b"1"})
        cache_places.remember(folder.name, Cache(folder))
    shutil.rmtree(gone)
    (tmp_path / "user/receipts/shopping.json").write_text('{"file": "milk"}')

    def left_after(*words):
        assert cli.main(["cache", "prune", *words]) == 0
        return [len(list((tmp_path / "user" / n).iterdir())) for n in ("receipts", "other-caches")]

    assert left_after() == [2, 1]
    assert cache_places.recall("kept").folder == kept
    assert left_after("--all") == [2, 0]
    assert receipts.cover(kept / "boxes.txt")


def test_one_changed_byte_of_a_frozen_model_is_noticed(tmp_path):
    cache = Cache(tmp_path)
    entry = cache.entry("frozen", 1, build)
    assert cache.find("frozen", 1)
    with max(entry.folder.rglob("*"), key=lambda file: file.stat().st_size).open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\xa5")
    assert not cache.find("frozen", 1)


def test_a_digest_needs_no_writable_cache(tmp_path):
    build(tmp_path)
    time.sleep(0.05)
    unwritable = Cache(tmp_path / "weights" / "cache")
    expected = hashlib.sha256((tmp_path / "weights").read_bytes()).hexdigest()
    assert unwritable.digest(tmp_path / "weights") == expected


def test_a_loop_of_links_is_named(tmp_path, capsys):
    (tmp_path / "loop").symlink_to("loop")
    assert cli.main(["cache", f"cache={tmp_path / 'loop'}"]) == 1
    assert "leads back to itself" in capsys.readouterr().err
