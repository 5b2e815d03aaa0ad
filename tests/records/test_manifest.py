import json

import pytest

from tests.support.releases import STORED
from tfzoo.records.manifest import Failure, Manifest

FILES = sorted(STORED.glob("results/*/*/manifest.json"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.parent.name)
def test_a_manifest_comes_back_as_it_was_written(file):
    added_since = {"doubts": [], "accuracy": None, "frozen_key": None, "proofs": []}
    assert Manifest.read(file).to_json() == added_since | json.loads(file.read_text())


@pytest.mark.parametrize("traceback", [None, "Traceback"])
def test_a_failure_before_any_stage_comes_back(tmp_path, traceback):
    manifest = Manifest("net", "ir", tools={"tfzoo": "1"}, failure=Failure("gone", traceback))
    manifest.write(tmp_path / "failed.json")
    assert Manifest.read(tmp_path / "failed.json") == manifest
    assert ("traceback" in manifest.to_json()) == bool(traceback)


def test_fields_that_a_later_release_adds_do_no_harm():
    data = json.loads(FILES[0].read_text())
    known = Manifest.from_json(data)
    for part in (data, data["source"], data["benchmark"], data["files"][0], data["stages"][0]):
        part["later"] = {"added": 1}
    later = Manifest.from_json(data)
    assert later.to_json() == known.to_json() | {"later": {"added": 1}}


def test_a_damaged_manifest_is_read_or_refused_but_never_raises(tmp_path):
    data, file, refused = json.loads(FILES[0].read_text()), tmp_path / "manifest.json", set()
    for key in data:
        for value in (None, 1, "text", [1], ["text"], [{}], {"a": 1}):
            file.write_text(json.dumps(data | {key: value}))
            if Manifest.read(file) is None:
                refused.add(key)
    assert {"tools", "files"} <= refused
