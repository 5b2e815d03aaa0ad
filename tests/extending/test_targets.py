"""What a target's options and hooks do to a job."""

from dataclasses import replace

import pytest

import tfzoo
from tests.support import tiny
from tfzoo import cli
from tfzoo.compose import catalogue
from tfzoo.compose.composer import Composer
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets import registry
from tfzoo.targets.base import Extra
from tfzoo.tasks import registry as tasks

IR = registry.find("ir")


@pytest.fixture
def words(tmp_path):
    graph = tiny.write_graph(tmp_path / "graph.pbtxt")
    places = [f"{key}={tmp_path / key}" for key in ("out", "cache")]
    return [f"checkpoint={graph}", "model.outputs=[y]", "benchmark.enabled=false", *places]


@pytest.mark.parametrize(
    ("target", "key", "readers"),
    [
        ("frozen_pb", "compile=true", "ir_myriad"),
        ("saved_model", "image.channels=bgr", "ir, ir_myriad"),
        ("ir", "shaves=4", "ir_myriad"),
        ("oak", "variables=true", "saved_model"),
    ],
)
def test_another_targets_key_gets_a_note(target, key, readers):
    (note,) = Composer().compose([f"target={target}", f"target.{key}"]).notes
    assert "has no effect" in note
    assert note.endswith(f"it is for {readers}.")


@pytest.mark.parametrize("target", [*registry.NAMES, "oak"])
def test_a_targets_own_keys_get_none(target):
    assert not Composer().compose([f"target={target}"]).notes


def test_a_sweep_says_where_a_key_has_no_effect(words, capsys):
    sweep = ["-m", "target=ir,saved_model", "target.variables=true", "verify.enabled=false"]
    assert cli.main([*words, *sweep]) == 0
    said = capsys.readouterr().out
    assert "target.variables has no effect on ir;" in said
    assert "no effect on saved_model" not in said


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["target=frozen_pb", "target.engine=mo"], "target.engine=mo is for a detector family"),
        (["target=ir", "target.image.channels=bgr"], "this target makes none"),
    ],
)
def test_a_key_that_cannot_be_passed_over_is_an_error(settings, message, words):
    with pytest.raises(tfzoo.TfzooError, match=message):
        tfzoo.convert(words, settings)


def test_a_missing_extra_gets_the_install_command(words, monkeypatch):
    monkeypatch.setattr(IR, "extra", Extra("toy", ("json", "absent_library")))
    with pytest.raises(tfzoo.TfzooError, match=r"needs absent_library.*install 'tfzoo\[toy\]'"):
        tfzoo.convert(words, target="ir")


def tripled(frozen, config):
    graph = frozen.reference.copy()
    graph.become_constant(graph["w"], graph["w"].value * 3)
    return replace(frozen, graph=graph, reference=graph, notes=["tripled"])


def test_the_adapted_model_is_both_written_and_verified(words, monkeypatch):
    monkeypatch.setattr(IR, "adapt", tripled)
    result = tfzoo.convert(words, target="ir")
    assert result.manifest["verify"]["verdict"] == "passed"
    assert "tripled" in result.manifest["notes"]
    assert tfzoo.load(result)({"x": [[1, 1, 1, 1]]})["y:0"].tolist() == [[6, 6, 6, 6]]


def test_a_changed_reference_replaces_that_of_the_sources_own_library(words, monkeypatch):
    opened = FrozenModel.open

    def with_independent(folder):
        frozen = opened(folder)
        return replace(frozen, independent=frozen.reference, reference_name="its library")

    monkeypatch.setattr(FrozenModel, "open", with_independent)
    monkeypatch.setattr(IR, "adapt", tripled)
    verify = tfzoo.convert(words, target="ir").manifest["verify"]
    assert verify["verdict"] == "passed"
    assert "the target's change" in verify["reference"]


def test_an_error_in_a_tasks_own_words_is_not_swallowed(words, monkeypatch):
    def fail(model):
        raise tfzoo.TfzooError("a real fault")

    monkeypatch.setattr(tasks.find(None), "preparation", fail)
    with pytest.raises(tfzoo.TfzooError, match="a real fault"):
        tfzoo.convert(words, target="frozen_pb")


def test_verification_loads_the_result_on_the_writers_device(words, monkeypatch):
    write = IR.write
    monkeypatch.setattr(IR, "write", lambda *given: replace(write(*given), verify_on="ABACUS"))
    with pytest.raises(tfzoo.TfzooError, match="ABACUS"):
        tfzoo.convert(words, target="ir")


def test_a_target_can_stay_out_of_the_default_rebuild(monkeypatch):
    monkeypatch.setattr(IR, "rebuilt_by_default", False)
    assert catalogue.general_targets(Composer()) == ["frozen_pb", "saved_model", "ir_myriad"]
