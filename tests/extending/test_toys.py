"""The manual's toys work, once their pieces are in a copy of the tree."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import tiny

ROOT = Path(__file__).parents[2]
FLOAT = "attr { key: 'T' value { type: DT_FLOAT } }"
PIECE = re.compile(r"```\w+\n# (\S+?)(?:, in (\w+))?\n(.*?)```", re.DOTALL)


class Tree:
    """A copy of the package and its config files."""

    def __init__(self, folder):
        self.folder = folder
        for part in ("pipelines", "conf"):
            shutil.copytree(ROOT / part, folder / part)
        tiny.write_graph(folder / "graph.pbtxt")

    def add(self, title):
        """Adds the pieces of one section of the manual, and returns the paths that they touch."""
        manual = (ROOT / "docs/contributing.md").read_text()
        pieces = PIECE.findall(manual.partition(f"\n## {title}\n")[2].partition("\n## ")[0])
        for path, registry, text in pieces:
            file = self.folder / path
            assert file.exists() == bool(registry)
            if registry:
                *imports, line = text.splitlines(keepends=True)
                end = re.compile(rf"^({registry} = \(.*?^)\)", re.DOTALL | re.MULTILINE)
                text = "".join(imports) + end.sub(rf"\1    {line})", file.read_text(), count=1)
            file.write_text(text)
        return [path for path, _, _ in pieces]

    def python(self, program, *words):
        done = subprocess.run(
            [sys.executable, "-c", program, *words],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(self.folder / "pipelines")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def tfzoo(self, *words):
        return self.python("import sys, tfzoo.cli; sys.exit(tfzoo.cli.main())", *words)

    def convert(self, *words):
        self.tfzoo("checkpoint=graph.pbtxt", "model.outputs=[y]", "out=out", "cache=cache", *words)
        return tiny.manifest_in(self.folder / "out")

    def call_result(self):
        program = "import tfzoo; print(tfzoo.load('out')({'x': [[1, 2, 3, 4]]})['y:0'].tolist())"
        return self.python(program).strip()


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def test_a_module_a_line_and_a_file_add_a_target(tree):
    assert len(tree.add("A target")) == 3

    manifest = tree.convert("target=packed", "target.level=0")
    assert manifest["verify"]["verdict"] == "passed"
    assert manifest["benchmark"]["runs"] > 0
    assert b"Placeholder" in (tree.folder / "out/graph.pb.gz").read_bytes()  # level 0 only stores
    assert tree.call_result() == "[[2.0, 4.0, 6.0, 8.0]]"

    np.savez(tree.folder / "ones.npz", np.ones((1, 4)))
    tree.tfzoo("predict", "out", "ones.npz")
    assert np.load(tree.folder / "ones.predicted.npz")["y:0"].tolist() == [[2, 2, 2, 2]]
    assert "packed" in tree.tfzoo("--help")


def test_one_function_adds_an_op_rule_and_one_more_line_a_lowering_pass(tree):
    assert [len(tree.add(title)) for title in ("An op rule", "A lowering pass")] == [1, 2]
    steps = [("x", "Neg", "a"), ("a", "Neg", "b"), ("b", "Softsign", "y")]
    with (tree.folder / "graph.pbtxt").open("w") as file:
        file.write(
            "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } "
            "attr { key: 'shape' value { shape { dim { size: 1 } dim { size: 4 } } } } }"
        )
        for source, op, name in steps:
            file.write(f"node {{ name: '{name}' op: '{op}' input: '{source}' {FLOAT} }}")

    manifest = tree.convert("target=onnx", "benchmark.enabled=false")
    assert manifest["verify"]["verdict"] == "passed"
    fixes = {fix["name"]: fix["nodes"] for fix in manifest["fixes"]}
    assert (fixes["plain_ops"], fixes["double_negation"]) == (["y"], ["b"])


def test_a_module_a_line_and_a_file_add_a_task(tree):
    assert len(tree.add("A task")) == 3

    manifest = tree.convert("model=compass", "target=ir")
    assert manifest["verify"]["verdict"] == "passed"
    assert min(manifest["verify"]["fingerprint"]["y:0"]) >= 200  # the task synthesised the inputs
    assert tree.call_result() == "[[2.0, 4.0, 6.0, 8.0]]"

    (tree.folder / "row.txt").write_text("1 2 9 3")
    assert tree.tfzoo("predict", "out", "row.txt") == "Wrote row.predicted.txt\n"
    assert (tree.folder / "row.predicted.txt").read_text() == "south\n"
    assert "ranking" in tree.tfzoo("predict", "--help")
