"""Probes that run side by side get their own outputs, and no model gets two at once."""

import threading

import numpy as np
import pytest

from tfzoo.checking.calls import Calls
from tfzoo.checking.probes.probe import Probe
from tfzoo_runtime.errors import TfzooError


def test_each_probe_gets_its_own_outputs_or_error():
    probes = [Probe(str(n), "usual", {"x": np.array(n)}, {}) for n in range(4)]
    both = threading.Barrier(2, timeout=60)

    def model(inputs):
        both.wait()  # which only two calls at once get past
        if inputs["x"] == 2:
            raise TfzooError("refused")
        return {"y": -inputs["x"]}

    calls = Calls([model, model], probes, None)
    assert [calls.outputs(probe)["y"] for probe in probes[:2]] == [0, -1]
    with pytest.raises(TfzooError, match="refused"):
        calls.outputs(probes[2])
    assert calls.outputs(probes[3])["y"] == -3
