"""Replaces a float32 result by its best INT8 version."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from tfzoo.checking import quantised
from tfzoo.config.data import DataConfig
from tfzoo.config.schema import Config
from tfzoo.data.collection import Collection
from tfzoo.data.dataset import Sample
from tfzoo.data.real import RealSamples
from tfzoo.data.spread import spread
from tfzoo.graph.fake_quant import FAKE_QUANTS
from tfzoo.lowering.options import PrecisionOptions
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.converted import Converted, VerifySection
from tfzoo.records.plain import from_json
from tfzoo.records.verification import Coverage
from tfzoo.storage.cache import Cache
from tfzoo.targets.int8 import report, split, trade_offs
from tfzoo.targets.int8.evaluator import Evaluator
from tfzoo.targets.int8.quantiser import FloatResult, Quantiser
from tfzoo.targets.int8.search import Search
from tfzoo_runtime.companions import REFERENCE
from tfzoo_runtime.errors import TfzooError, VerificationError
from tfzoo_runtime.model import DESCRIPTION, Model
from tfzoo_runtime.reference import Reference

_MOST_EVALUATED = 1000  # the search goes over them several times
_PARITY_TOLERANCE = 0.05  # another device's integer kernels may round a step the other way


def quantise(
    open_quantiser: Callable[[FloatResult], Quantiser],
    frozen: FrozenModel,
    config: Config,
    folder: Path,
    record: Converted,
) -> Converted:
    """Rewrites the result in the folder, and returns its new record."""
    data = DataConfig.of(config.model.data)
    assert data is not None
    collection = Collection(data, config.model.processing)
    if len(collection) < 2:
        raise TfzooError(
            "target.precision=int8 needs samples to calibrate on and others to evaluate on, and "
            "model.data holds one. Give more; a few hundred are enough."
        )
    feeds = RealSamples(data, frozen, config.model, Cache(config.cache))
    options = PrecisionOptions.of(config.target)
    most = options.calibration_samples
    calibrating = split.calibrating(len(collection), most)
    held_out = spread(split.held_out(len(collection), most), _MOST_EVALUATED)

    def samples() -> Iterator[Sample]:
        for number in calibrating:
            sample = feeds.sample(number, record.inputs)
            yield {name: _as_computed(value) for name, value in sample.items()}

    with tempfile.TemporaryDirectory(prefix="tfzoo-") as scratch:
        original = _moved(folder, Path(scratch, "float32"))
        float_bytes, model = report.size_of(original), Model(original)
        max_drop, rounds = config.benchmark.max_drop, bool(frozen.reference.of_op(FAKE_QUANTS))
        evaluator = Evaluator(model, collection, feeds, calibrating, held_out, max_drop, rounds)
        runtime = json.loads((original / DESCRIPTION).read_text(encoding="utf-8"))["runtime"]
        is_detector = frozen.detector is not None
        quantiser = open_quantiser(
            FloatResult(original, runtime, is_detector, len(calibrating), samples)
        )
        if not quantiser.network.layers:
            raise TfzooError(
                "There is nothing to quantise, as the model has no convolution or dense layer "
                "outside a loop. Leave target.precision out."
            )
        search = Search(quantiser, evaluator, options, original, Path(scratch))
        best = search.best()
        sample = feeds.sample(0, record.inputs)
        stored = Reference.open(original) if (original / REFERENCE).exists() else None
        probe = stored.inputs if stored else None
        outcome = report.SearchOutcome(
            best, quantiser, len(calibrating), float_bytes, model, sample, probe
        )
        record = report.recorded(outcome, frozen, config, record)
        if not (best.passed and search.is_small(best)):
            message = trade_offs.failure(best, search, evaluator, len(quantiser.network.layers))
            assert record.verify is not None
            record.verify["verdict"] = "failed"
            raise VerificationError(message, record.to_json())
        record = _checked_at_other_sizes(record, model, Model(best.folder), sample, is_detector)
        if stored:
            _renew_reference(stored, best.folder)
        _moved(best.folder, folder)
    return record


def _checked_at_other_sizes(
    record: Converted, float32: Model, int8: Model, sample: Sample, is_detector: bool
) -> Converted:
    """Returns the record with what the INT8 files were checked on, or raises if they fail there."""
    section: dict[str, Any] = dict(record.verify or {})
    if "coverage" not in section:  # verification is switched off
        return record
    coverage = from_json(Coverage, section["coverage"])
    section["coverage"] = asdict(coverage := quantised.narrowed(coverage))
    fault = quantised.fault_at_other_sizes(float32, int8, sample, coverage, not is_detector)
    if fault:
        section |= {"verdict": "failed", "summary": fault}
    record = replace(record, verify=cast(VerifySection, section))
    if fault:
        raise VerificationError(f"{fault} Give every size in model.inputs.", record.to_json())
    return record


def _as_computed(value: np.ndarray) -> np.ndarray:
    """Narrows float64, as the files of a float64 model take float32."""
    return value.astype(np.float32) if value.dtype == np.float64 else value


def _renew_reference(float32: Reference, folder: Path) -> None:
    """Stores what the INT8 result gives here, since no device could meet the source's tolerance."""
    made = Model(folder)(float32.inputs)
    outputs = {name: made[name] for name in float32.outputs}
    origin = "this INT8 result on the CPU that converted it"
    replace(float32, outputs=outputs, origin=origin, tolerance=_PARITY_TOLERANCE).save(folder)


def _moved(source: Path, destination: Path) -> Path:
    """Moves the files, and leaves their folder."""
    return shutil.copytree(source, destination, copy_function=shutil.move, dirs_exist_ok=True)
