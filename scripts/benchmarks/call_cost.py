"""What `tfzoo.load` adds to a call, on a model so small that its own work hardly counts."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import tfzoo
from tfzoo_runtime.ov import ov

_RESULT = Path(__file__).parents[2] / "tests/release/stored/results/tiny/ir"
_ROUNDS, _CALLS = 20, 200


def print_table() -> None:
    model = tfzoo.load(_RESULT)
    feeds = {port.tensor: np.ones(port.shape or (), port.dtype) for port in model.inputs}
    compiled = ov.Core().compile_model(next(_RESULT.glob("*.xml")), "CPU")
    request, arrays = compiled.create_infer_request(), list(feeds.values())
    request.infer(arrays)
    calls: dict[str, Callable[[], object]] = {
        "OpenVINO's `infer()`, with the inputs already in place": request.infer,
        "`tfzoo.load`": lambda: model(feeds),
        "OpenVINO's usual `compiled_model(inputs)`": lambda: compiled(arrays),
    }
    seconds: dict[str, list[float]] = {label: [] for label in calls}
    for _ in range(_ROUNDS):  # they take turns, so that a drift hits all
        for label, call in calls.items():
            for _ in range(_CALLS):
                started = time.perf_counter()
                call()
                seconds[label].append(time.perf_counter() - started)
    medians = {label: 1000 * statistics.median(each) for label, each in seconds.items()}
    bare = next(iter(medians.values()))
    print("| One call through | Median, ms | Above the first, ms |\n|---|--:|--:|")
    for label, median in medians.items():
        print(f"| {label} | {median:.3f} | {median - bare:.3f} |")
