"""The `pipeline.config` and the label map that go with a checkpoint."""

import re
from pathlib import Path

from tfzoo import paths
from tfzoo.config.detector import DetectorConfig
from tfzoo.errors import TfzooError, listing
from tfzoo.sources.checkpoint.files import head
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.tasks.detection.textproto import Message, read_message

_PATH = re.compile(r"""#.*|\w*(path|checkpoint|dir)\s*:\s*(["']).*?\2""")
_LABEL_MAP = re.compile(rb"(?m)^\W*item\s*:?\s*\{")


def pipeline_files(source: Source, config: DetectorConfig) -> list[Path]:
    """Returns the candidates. One named `pipeline.config` is the trainer's own copy, and wins."""
    if config.pipeline_config is not None:
        return [_named(config.pipeline_config, "pipeline_config", [source.folder])]
    found = [path for path in source.side_files if path.suffix == ".config"]
    return [path for path in found if path.name == "pipeline.config"][:1] or found


def read_pipeline(source: Source, config: DetectorConfig) -> Message:
    files = pipeline_files(source, config)
    if len(files) != 1:
        found = f"several: {listing(path.name for path in files)}" if files else "none"
        raise TfzooError(
            "A training checkpoint needs the pipeline.config that it was trained with, and "
            f"{source.folder} has {found}. Name it with model.detector.pipeline_config=FILE."
        )
    return read_message(files[0])


def pipeline_without_paths(source: Source, config: DetectorConfig) -> str:
    """Returns the config's text for keeping with the result, which must not tell where data lay."""
    files = pipeline_files(source, config)
    lines = files[0].read_text("utf-8-sig", "replace").splitlines() if len(files) == 1 else []
    return "\n".join(_PATH.sub("", line) for line in lines)


def read_labels(source: Source, config: DetectorConfig, notes: list[str]) -> dict[str, str]:
    """Returns the class names by their number in `detection_classes`."""
    if config.label_map is not None:
        file = _named(config.label_map, "label_map", [source.folder, paths.ZOO])
        if labels := _labels(file):
            return labels
        raise TfzooError(f"{file} lists no `item`, so it is no label map. Name another file.")
    files = [
        path
        for path in source.side_files
        if path.suffix in (".pbtxt", ".txt") and _LABEL_MAP.search(head(path, 4096))
    ]
    try:
        maps = [_labels(file) for file in files]
    except TfzooError as error:
        notes.append(f"Classes stay unnamed: {error}")
        return {}
    if any(labels != maps[0] for labels in maps):
        notes.append(
            f"Classes stay unnamed, as the label maps {listing(f.name for f in files)} differ. "
            "Choose one with model.detector.label_map."
        )
        return {}
    return maps[0] if maps else {}


def _labels(file: Path) -> dict[str, str]:
    return {
        str(item.get("id", 0)): item.get("display_name", "") or item.get("name", "")
        for item in read_message(file).all("item", Message)
    }


def _named(name: str, key: str, folders: list[Path]) -> Path:
    for path in (Path(name), *(folder / name for folder in folders)):
        if path.is_file():
            return path
    raise TfzooError(f"model.detector.{key}: {name} does not exist. Check the path.")
