"""The `pipeline.config` and the label map that go with a checkpoint."""

import re
from pathlib import Path

from tfzoo.config.detector import DetectorConfig
from tfzoo.detector.textproto import MalformedText, Message, is_utf16, read_message
from tfzoo.sources.checkpoint.files import head
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.storage import paths
from tfzoo_runtime.errors import TfzooError, listing

_PATH = re.compile(r"""#.*|\w*(path|checkpoint|dir)\s*:\s*(["']).*?\2""")
_LABEL_MAP = re.compile(rb"(?m)(^|\r)[^\w#\r\n]*item\s*:?\s*(\[\s*)?[{<]")
_HEAD_BYTES = 1 << 16  # of a file, in which a label map's first item is looked for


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
    if len(files) != 1 or is_utf16(files[0]):
        return ""
    lines = files[0].read_text("utf-8-sig", "replace").splitlines()
    return "\n".join(_PATH.sub("", line) for line in lines)


def read_labels(source: Source, config: DetectorConfig, notes: list[str]) -> dict[str, str]:
    """Returns the class names by their number in `detection_classes`."""
    if config.label_map is not None:
        file = _named(config.label_map, "label_map", [source.folder, paths.ZOO])
        if labels := _labels(file):
            return labels
        raise TfzooError(f"{file} lists no `item`, so it is no label map. Name another file.")
    files = list(filter(_is_label_map, source.side_files))
    try:
        maps = [_labels(file) for file in files]
    except MalformedText as error:
        notes.append(f"Classes stay unnamed: {error}")
        return {}
    if any(labels != maps[0] for labels in maps):
        notes.append(
            f"Classes stay unnamed, as the label maps {listing(f.name for f in files)} differ. "
            "Choose one with model.detector.label_map."
        )
        return {}
    return maps[0] if maps else {}


def _is_label_map(file: Path) -> bool:
    if file.suffix not in (".pbtxt", ".txt"):
        return False
    # Without its zero bytes, UTF-16 is recognised too, so that it can be refused by name.
    return bool(_LABEL_MAP.search(head(file, _HEAD_BYTES).replace(b"\0", b"")))


def _labels(file: Path) -> dict[str, str]:
    labels: dict[str, str] = {}
    for item in read_message(file).all("item", Message):
        name = item.get("display_name", "") or item.get("name", "")
        if "id" not in item or not name:
            raise MalformedText(f"In {file}, an item lacks its `id` or its `name`. Correct it.")
        # Of several names for one class, the API too keeps the first.
        labels.setdefault(str(item.get("id", 0)), name)
    return labels


def _named(name: str, key: str, folders: list[Path]) -> Path:
    for path in (Path(name), *(folder / name for folder in folders)):
        if path.is_file():
            return path
    raise TfzooError(f"model.detector.{key}: {name} does not exist. Check the path.")
