"""`tfzoo.evaluate` scores a stored result."""

import os
from collections.abc import Mapping
from copy import copy
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from tfzoo.checking.accuracy.measure import measure
from tfzoo.checking.accuracy.proof import Values, prove
from tfzoo.compose import validation
from tfzoo.config.data import DataConfig
from tfzoo.config.schema import BenchmarkConfig
from tfzoo.data.collection import Collection
from tfzoo.data.input_watch import InputWatch
from tfzoo.data.stored_result import StoredResult, truest_device
from tfzoo.pipeline.keys import frozen_entry
from tfzoo.records.accuracy import Accuracy
from tfzoo.records.doubt import refuse
from tfzoo.records.manifest import MANIFEST, Manifest
from tfzoo.records.proof import Findings
from tfzoo.storage import cache_places
from tfzoo.storage.cache import Cache
from tfzoo.storage.ownership import refuse_other_page
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import Model

Place = str | os.PathLike[str]


def evaluate(
    folder: Place,
    data: Place | Mapping[str, Any],
    *,
    device: str | None = None,
    source: bool = True,
    page: Place | None = None,
    task: str | None = None,
    cache: Place | None = None,
    strict: bool = True,
    **options: Any,
) -> Accuracy:
    """Returns a result's accuracy on the data, which is a path or a mapping like `model.data`.

    The source is scored too while the cache holds it, unless `source` is false. Compiled blobs are
    emulated unless `device` names another. `page` is a file for the samples that differ most.
    `cache` is needed only if this machine has not noted that folder.
    Further keywords are processing options. A doubt that the data does not settle is an error,
    unless `strict` is false.
    """
    path, described = Path(folder).expanduser(), _described(data)
    page_file = _writable(Path(page).expanduser()) if page else None
    result = StoredResult(path, device or truest_device(path), task)
    collection = Collection(described, result.processing)
    result.set_options(options, tasks.for_labels(collection[0].labels, result))
    findings = _settle_doubts(result, collection)
    if strict:
        refuse(findings.doubts)
    # One who gives a limit has said how many samples are worth the wait.
    seconds = None if described.limit else BenchmarkConfig.emulated_seconds
    compared = _source(result, cache) if source else None
    accuracy = measure(collection, result, compared, seconds, page_file)
    notes = [*accuracy.notes, *(f"The data proves the {proof}" for proof in findings.proofs)]
    return replace(accuracy, notes=notes, doubts=findings.doubts)


def _settle_doubts(result: StoredResult, collection: Collection) -> Findings:
    """Gives the result the options that the data calls for, where its own leave a doubt."""
    on_cpu = StoredResult(result.folder, None) if result.is_emulated else result
    stored = result.processing_options

    def options_with(values: Values) -> dict[str, Any]:
        return stored | {key.rpartition(".")[2]: value for key, value in values.items()}

    def model_with(values: Values) -> Model:
        model = copy(on_cpu)
        model.processing, model.processing_options = result.processing, options_with(values)
        model.watch = InputWatch({})  # the result's own must not see the wrong answers
        return model

    findings = prove(collection, model_with)
    result.processing_options = options_with(findings.values)
    return findings


def _described(data: Place | Mapping[str, Any]) -> DataConfig:
    given: Mapping[str, Any] = data if isinstance(data, Mapping) else {"path": data}
    keys = [field.name for field in fields(DataConfig)]
    if unknown := given.keys() - keys:
        raise TfzooError(f"The data has no key '{min(unknown)}'. It takes {', '.join(keys)}.")
    return validation.build(DataConfig, {k: v for k, v in given.items() if v is not None})


def _writable(page: Path) -> Path:
    """Returns the path, once it is sure that a long run will not end at it, or cost a file."""
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise TfzooError(f"The page {page} must be a file that ends in .html.")
    stored = Manifest.read(page.parent / MANIFEST)
    if stored and page.name in (file.path for file in stored.files):
        raise TfzooError(f"{page} is a file of that result. Give --page another path.")
    refuse_other_page(page, "tfzoo: the samples that differ most", "--page")
    page.parent.mkdir(parents=True, exist_ok=True)
    return page


def _source(result: StoredResult, cache: Place | None) -> Model | None:
    """Returns the source, if the cache that the result came through still holds it."""
    manifest = Manifest.read(result.folder / MANIFEST)
    if not (manifest and manifest.frozen_key):
        return None
    holder = Cache(os.fspath(cache)) if cache else cache_places.recall(manifest.frozen_key)
    entry = holder.find(*frozen_entry(manifest.frozen_key))
    if entry is None:
        return None
    from tfzoo.checking.accuracy.source import source_of
    from tfzoo.passes.frozen import FrozenModel

    return source_of(result, FrozenModel.open(entry.folder))
