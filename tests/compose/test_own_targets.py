"""A model file names its own targets, and its settings for them."""

import pytest

from tfzoo import TfzooError
from tfzoo.compose.composer import Composer
from tfzoo.zoo.rebuild import selection
from tfzoo.zoo.sweep.entries import plan_entries

SETTINGS = "shaves: 4, image: {layout: interleaved}, verify: {tolerance: 0.5}, gate.drift: true"


def composer_with(folder, **targets):
    (folder / "model").mkdir()
    for name, text in targets.items():
        base = "ugatit" if name == "mine" else "mine"
        (folder / f"model/{name}.yaml").write_text(f"defaults: [{base}, _self_]\ntargets: {text}")
    return Composer([folder])


@pytest.mark.parametrize(
    "text",
    [
        f"{{oak: {{{SETTINGS}}}, ir: }}",
        f"[{{oak: {{{SETTINGS}}}}}, ir]",
        f"[{{name: oak, {SETTINGS}}}, ir]",
    ],
)
def test_settings_come_after_the_targets_file_and_before_the_command_line(tmp_path, text):
    compose = composer_with(tmp_path, mine=text).compose
    first = compose(["model=mine"])
    target = first.config.target
    assert (first.target, target.shaves) == ("oak", 4)
    assert (target.image.layout, target.image.channels) == ("interleaved", "bgr")
    assert (first.config.verify.tolerance, first.config.gate.drift) == (0.5, True)
    assert compose(["target.shaves=8", "model=mine", "target=oak"]).config.target.shaves == 8
    assert compose(["model=mine"], {"target": {"shaves": 2}}).config.target.shaves == 2
    for other in ("ir", "ir_myriad"):
        config = compose(["model=mine", f"target={other}"]).config
        assert (config.target.shaves, config.verify.tolerance) == (6, None)


def test_a_rebuild_gives_each_model_its_own_targets_unless_told_others(tmp_path):
    composer = composer_with(tmp_path, mine="{oak: {}, onnx: {}}", child="{tflite: {}}")

    def built(*words):
        overrides = selection.sweep_words(composer, list(words))
        entries = plan_entries(composer, overrides, selection.pairing(composer, list(words)))
        return {f"{entry.model}/{entry.target}" for entry in entries if entry.job}

    usual = {f"avod/{name}" for name in ("frozen_pb", "saved_model", "ir", "ir_myriad")}
    assert built("mine", "child", "avod") == {"mine/oak", "mine/onnx", "child/tflite", *usual}
    assert built("mine", "target=ir") == {"mine/ir"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[oka]", "'oka', which is no target. Nearest: oak"),
        ("{oak: {shavs: 4}}", "Nearest: target.shaves"),
        ("{oak: 4}", "must be a mapping"),
        ("[ir, ir]", "twice"),
        ("{ir: {out: here}}", "cannot set out"),
    ],
)
def test_a_slip_is_named(tmp_path, text, message):
    with pytest.raises(TfzooError, match=message):
        composer_with(tmp_path, mine=text).compose(["model=mine"])


def test_one_target_at_two_precisions_gives_two_results(tmp_path):
    listed = "[onnx, {onnx: {precision: float16, verify.seed: 3}}, {name: onnx, opset: 15}, ir]"
    composer = composer_with(tmp_path, mine=listed)

    def built(*words):
        overrides = selection.sweep_words(composer, list(words))
        entries = plan_entries(composer, overrides, selection.pairing(composer, list(words)))
        assert [entry.job.out.name for entry in entries] == [entry.target for entry in entries]
        return {f"{e.model}/{e.target}": e.job.config.target.precision for e in entries}

    half = {"mine/onnx-precision-float16": "float16"}
    whole = dict.fromkeys(("mine/onnx", "mine/onnx-opset-15"), "float32")
    assert built("mine") == whole | half | {"mine/ir": "float32"}
    assert built("mine", "avod", "target=onnx*") == whole | half | {"avod/onnx": "float32"}
    alone = composer.compose(["model=mine", "target=onnx-precision-float16"])
    assert (alone.target, alone.config.verify.seed) == ("onnx", 3)
    with pytest.raises(TfzooError, match="Nearest: onnx-precision-float16"):
        composer.compose(["model=mine", "target=onnx-precision-float32"])


def test_a_later_entry_is_named_for_the_setting_that_it_lacks(tmp_path):
    composer = composer_with(tmp_path, mine="[{ir: {precision: float16}}, ir]")
    assert list(composer.compose(["model=mine"]).config.model.targets) == [
        "ir",
        "ir-precision-default",
    ]
