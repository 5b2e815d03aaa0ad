"""Measures the result as a user would run it."""

import time
from pathlib import Path

import numpy as np

from tfzoo.analysis.cost import multiply_accumulates
from tfzoo.config.data import DataConfig
from tfzoo.config.schema import BenchmarkConfig, Config
from tfzoo.data.bundled import bundled_data
from tfzoo.data.choice import open_dataset
from tfzoo.data.collection import Collection
from tfzoo.data.dataset import Sample
from tfzoo.data.stored_result import StoredResult, truest_device
from tfzoo.lowering.options import PrecisionOptions
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.accuracy import Accuracy
from tfzoo.records.benchmark import Benchmark
from tfzoo.targets import registry as targets
from tfzoo.targets.int8 import step as int8
from tfzoo_runtime import Model
from tfzoo_runtime.chain import DeviceClock
from tfzoo_runtime.companions import is_companion
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Description

_FEWEST_RUNS = 3
_STEADY = 1.05  # the slowest of the last few calls over their fastest
_LEAST_SHARE = 1 / 6  # of the time limit, which passes before steady calls end the timing


def source_for(frozen: FrozenModel, config: Config, folder: Path) -> FrozenModel:
    """Returns the model that the result is measured against.

    That is the source as it is, unless the target has cut it and so takes other inputs.
    """
    if {port.tensor for port in Description(folder).inputs} == {p.tensor for p in frozen.inputs}:
        return frozen
    return targets.find(config.target.name).adapt(frozen, config)


def benchmark(
    frozen: FrozenModel, config: Config, folder: Path, now: str, beside_others: bool
) -> Benchmark:
    """Returns the size of the result in the folder, and its speed on this machine's CPU."""
    target = targets.find(config.target.name)
    started = time.perf_counter()
    with DeviceClock() as clock:
        model = Model(folder)
    load_seconds = time.perf_counter() - started
    sample = open_dataset(frozen, config).sample(0, model.inputs)
    seconds, on_host = _time_calls(model, sample, config.benchmark, clock)
    has_host_parts = any(part["place"] != "device" for part in model.runtime.get("parts", ()))
    del model  # counting the MACs needs its memory
    median, p95 = (1000 * float(value) for value in np.percentile(seconds, [50, 95]))
    processor = processor_name()
    precision = "int8" if PrecisionOptions.of(config.target).is_int8 else "float32"
    caveat = f"; {target.latency_caveat}" if target.latency_caveat else ""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    files = [path for path in files if not is_companion(path.name)]
    sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
    return Benchmark(
        summary=f"median {median:,.2f} ms, 95th percentile {p95:,.2f} ms, in {precision} on "
        f"{processor}{caveat}",
        load_seconds=load_seconds,
        median_ms=median,
        p95_ms=p95,
        runs=len(seconds),
        throughput_per_second=len(seconds) / sum(seconds),
        input_shapes={name: list(value.shape) for name, value in sample.items()},
        file_bytes=sum(sizes.values()),
        file_sizes=sizes,
        parameters=frozen.parameters,
        macs=multiply_accumulates(frozen, sample),
        processor=processor,
        precision=precision,
        measured=now,
        beside_other_jobs=beside_others,
        host_ms=1000 * float(np.median(on_host)) if caveat and has_host_parts else None,
    )


def processor_name() -> str:
    from tfzoo_runtime.ov import ov

    return str(ov.Core().get_property("CPU", "FULL_DEVICE_NAME")).strip()


def score(frozen: FrozenModel, config: Config, folder: Path, page: Path) -> Accuracy | str | None:
    """Returns the accuracy of the result and its source, or why there is none; None without data.

    A bundled sample may have been cut or reshaped past what its data fits, which is no failure.
    """
    bundled = bundled_data(config)
    if (data := bundled or DataConfig.of(config.model.data)) is None:
        return None
    from tfzoo.checking.accuracy.measure import NothingToScore, measure
    from tfzoo.checking.accuracy.source import source_of

    collection = Collection(data, config.model.processing)
    collection.leave_out(int8.calibration_samples(config, len(collection)))
    result = StoredResult(folder, truest_device(folder))
    seconds = config.benchmark.emulated_seconds
    try:
        return measure(collection, result, source_of(result, frozen), seconds, page)
    except TfzooError as error:
        # A result that begins after the decoding cannot take encoded samples.
        if not (bundled or frozen.uncut or isinstance(error, NothingToScore)):
            raise
        return f"Accuracy was not measured. {error}"


def _time_calls(
    model: Model, sample: Sample, limits: BenchmarkConfig, clock: DeviceClock
) -> tuple[list[float], list[float]]:
    """Returns the seconds that each call took, and those that it spent outside device parts."""
    model(sample)  # the first call allocates and optimises
    seconds: list[float] = []
    on_host = []
    while len(seconds) < max(limits.runs, 1):
        clock.seconds, started = 0, time.perf_counter()
        model(sample)
        seconds.append(time.perf_counter() - started)
        on_host.append(seconds[-1] - clock.seconds)
        last = seconds[-_FEWEST_RUNS:]
        share = _LEAST_SHARE if max(last) <= _STEADY * min(last) else 1
        if len(last) == _FEWEST_RUNS and sum(seconds) > share * limits.seconds:
            break
    return seconds, on_host
