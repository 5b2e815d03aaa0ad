"""Computes each stage's cache key, from the checkpoint's content and what the stages declare."""

import os
from collections.abc import Iterator
from pathlib import Path

from tfzoo.config.data import DataConfig
from tfzoo.config.schema import Config
from tfzoo.pipeline.stages.definitions import CHAIN_OF_KEYS, FREEZE, Stage
from tfzoo.pipeline.versions import code_digest, tool_versions
from tfzoo.sources.checkpoint.keras_files import is_keras_graph
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.code_files import files_of
from tfzoo.storage.cache import Cache, fingerprint


def cache_keys(config: Config, source: Source, cache: Cache) -> dict[Stage, str]:
    """Returns a chain of keys, so that a change redoes one stage and all that follow it."""
    roles = [path and Path(path).name for path in (source.graph, source.weights)]
    content = sorted((file.name, cache.digest(file)) for file in source.files)
    code = files_of(config.model.code) if config.model.code else []
    content += [(file.name, cache.digest(file)) for file in code]
    # A frozen Keras model holds Keras's own graph only where verification needs it.
    is_loaded_twice = config.verify.enabled and bool(source.graph and is_keras_graph(source.graph))
    key = fingerprint([roles, content, is_loaded_twice, code_digest(), tool_versions()])
    keys = {}
    for stage in CHAIN_OF_KEYS:
        settings = stage.settings(config)
        named_files = [cache.digest(file) for file in _named_files(settings, source.folder)]
        data = _data_digest(stage.data(config), config, cache)
        added = [stage.name, settings, named_files, data, stage.machine()]
        key = keys[stage] = fingerprint([key, *added])
    return keys


def frozen_entry(key: str) -> tuple[str, list[str]]:
    """Returns the kind and the key of a frozen model, which only the code that wrote it reads."""
    return FREEZE.stored_as, [key, code_digest()]


def _data_digest(data: DataConfig | None, config: Config, cache: Cache) -> str | None:
    if data is None:
        return None
    from tfzoo.data.collection import Collection

    return Collection(data, config.model.processing).fingerprint(cache.digest)


def _named_files(value: object, beside: Path) -> Iterator[Path]:
    """Yields each file that a setting names, from the working directory or from `beside`."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _named_files(item, beside)
    elif isinstance(value, str):
        # Unlike Path's, this test takes any text, however long.
        yield from filter(os.path.isfile, dict.fromkeys([Path(value), beside / value]))
