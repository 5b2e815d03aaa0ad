"""A runtime that crashes is named, with the input that it was given."""

import pytest

from tests.support import tiny

_CRASHING_RUNTIME = """
import os, signal, sys
if "tfzoo.pipeline.isolation" in sys.orig_argv:
    from tfzoo_runtime.model import Model
    Model.__call__ = lambda *arguments: os.kill(os.getpid(), signal.SIGSEGV)
"""


def error_of(root, graph, target):
    (root / "model.pbtxt").write_text(graph)
    environment = tiny.sabotage(root)
    (root / "site" / "sitecustomize.py").write_text(_CRASHING_RUNTIME)
    words = ["checkpoint=model.pbtxt", f"target={target}", "model.outputs=[y]", "out=out"]
    assert tiny.command(root, *words, env=environment).returncode == 1
    return tiny.manifest_in(root / "out")["error"]


def test_a_crash_on_a_probe_names_the_runtime_and_the_input(tmp_path):
    error = error_of(tmp_path, tiny.graph_text(), "tflite")
    assert "while LiteRT ran the result on synthetic sample 0: x:0 [1, 4] from" in error
    assert "`range` in model.inputs" in error


@pytest.mark.slow
def test_a_crash_in_a_trial_keeps_the_refusal(tmp_path):
    error = error_of(tmp_path, tiny.graph_text().replace('"Mul"', '"Igamma"'), "onnx")
    assert error.startswith("tf2onnx cannot convert y.")
    assert "as it tried a cure on target=frozen_pb. Set verify.search_seconds=0" in error
