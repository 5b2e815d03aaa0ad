"""The source's runs that are made during the writing serve only the very same inputs."""

from tests.support import tiny
from tfzoo import convert
from tfzoo.checking.reference import Source
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.base import Target


def fed_in_a_job(tmp_path, monkeypatch, seen_ahead):
    """Returns the inputs on which TensorFlow ran, and the verification's report."""
    fed, run, ahead, write = [], Source._run, Source.run_ahead, Target.write

    def writing(target, frozen: FrozenModel, *arguments):
        if seen_ahead:
            frozen.use_idle_core(frozen.inputs)
        return write(target, frozen, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Target, "write", writing)
        patch.setattr(
            Source, "_run", lambda s, x, *a: fed.append(x["x:0"].tolist()) or run(s, x, *a)
        )
        patch.setattr(Source, "run_ahead", lambda s, x: ahead(s, {"x:0": seen_ahead(x["x:0"])}))
        graph = tiny.write_graph(tmp_path / "model.pbtxt")
        places = {"out": tmp_path / "out", "cache": tmp_path / "cache"}
        words = "target=ir", "model.outputs=[y]", "benchmark.enabled=false"
        return fed, convert(*words, checkpoint=graph, **places).manifest["verify"]


def test_running_ahead_changes_neither_the_probes_nor_the_report(tmp_path, monkeypatch):
    usual_runs, report = fed_in_a_job(tmp_path / "usual", monkeypatch, None)
    assert fed_in_a_job(tmp_path / "ahead", monkeypatch, lambda x: x) == (usual_runs, report)
    runs, same_report = fed_in_a_job(tmp_path / "other", monkeypatch, lambda x: x + 1)
    assert (runs[2:], same_report) == (usual_runs, report)
