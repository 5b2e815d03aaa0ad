"""The real checkpoints beside the checkout. Tests that need them skip where they are absent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SHARED = Path(os.environ.get("TFZOO_SHARED", Path(__file__).resolve().parents[3] / "shared"))
CORPUS = SHARED / "corpus"


class Case:
    def __init__(self, name, root=CORPUS):
        self.name = name
        self.folder = root / name
        if not self.folder.is_dir():
            pytest.skip("the corpus is absent")
        self.spec = json.loads((self.folder / "case.json").read_text())

    def __repr__(self):
        return self.name

    def inputs(self):
        return dict(np.load(self.folder / "inputs.npz"))

    def expected(self):
        return dict(np.load(self.folder / "expected.npz"))

    def model(self):
        """The case's inputs, outputs, constants and options, as the `model` group."""
        inputs = [{k: v for k, v in port.items() if k != "dtype"} for port in self.spec["inputs"]]
        listed = {key: self.spec[key] for key in ("outputs", "constants")}
        return {"inputs": inputs, **listed, **self.spec["options"]}

    def checkpoint(self, scratch):
        """Its path; a case without weights gets its stand-ins in `scratch`."""
        if self.spec["kind"] != "graph_only":
            return self.folder / (self.spec["prefix"] or "")
        prefix = scratch / self.name / self.spec["prefix"]
        if not Path(f"{prefix}.meta").exists():
            tool = SHARED / "tools" / "fill_weights.py"
            command = [sys.executable, tool, self.folder / self.spec["prefix"], prefix]
            subprocess.run(command, check=True, capture_output=True)
        return prefix


CASES = [Case(path.parent.name) for path in sorted(CORPUS.glob("*/case.json"))]
NO_FAMILY = [case.name for case in CASES if case.spec["family"] is None]


def assert_matches(actual, expected, tolerance):
    """Floats within a share of the output's largest absolute value, and integers exactly."""
    for name, wanted in expected.items():
        assert actual[name].shape == wanted.shape, name
        assert actual[name].dtype == wanted.dtype, name
        if wanted.dtype.kind == "f":
            assert np.abs(actual[name] - wanted).max() <= tolerance * np.abs(wanted).max(), name
        else:
            np.testing.assert_array_equal(actual[name], wanted, name)
