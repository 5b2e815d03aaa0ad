"""Takes a speech model's options from the config file that OpenSeq2Seq trained it with."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from tfzoo.sources.checkpoint.locate import Source
from tfzoo.tasks.speech.features import Features
from tfzoo.tasks.speech.python_config import UNKNOWN, read_assignments
from tfzoo_runtime.errors import TfzooError, listing

_KEY = "model.processing_options"
_WANTED = ("num_audio_features", *Features.model_fields)
_SIGN = b"num_audio_features"


def config_files(source: Source, named: str | None) -> list[Path]:
    """Returns the file that the user named, or else the configs beside the checkpoint."""
    if named is None:
        scripts = [path for path in source.side_files if path.suffix == ".py"]
        return [path for path in scripts if _SIGN in path.read_bytes()]
    for path in (Path(str(named)).expanduser(), source.folder / str(named)):
        if path.is_file():
            return [path]
    raise TfzooError(f"{_KEY}.config: {named} does not exist. Check the path.")


def read_options(file: Path, source: Source, overridden: Collection[str]) -> dict[str, Any]:
    """Returns the options that the file sets, but for those that the user does."""
    layer = _data_layer(file)
    options = {name: layer[name] for name in _WANTED if name in layer and name not in overridden}
    if unknown := [name for name, value in options.items() if not _is_plain(value)]:
        raise TfzooError(
            f"{file} computes {listing(unknown)}, and tfzoo never runs a config. "
            f"Give the value, as in {_KEY}.{unknown[0]}=VALUE."
        )
    if layer.get("bpe") is not True and (vocabulary := _vocabulary(layer, file, source)):
        options["alphabet"] = vocabulary
    return options


def _data_layer(file: Path) -> dict[str, Any]:
    """Returns `data_layer_params` as the trainer merges them."""
    names = read_assignments(file)
    merged: dict[str, Any] = {}
    for section in ("base_params", "train_params"):
        params = names.get(section, {})
        layer = params.get("data_layer_params", {}) if isinstance(params, dict) else params
        if not isinstance(layer, dict):
            raise TfzooError(
                f"{file} computes the data_layer_params of its {section}, and tfzoo never runs a "
                f"config. Give their values in {_KEY} instead."
            )
        merged |= layer
    if "input_type" not in merged:
        raise TfzooError(
            f"{file} has no data_layer_params with an input_type. "
            f"Name the config that trained this speech model in {_KEY}.config."
        )
    return merged


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else value is not UNKNOWN


def _vocabulary(layer: dict[str, Any], config: Path, source: Source) -> str | None:
    """Returns the first symbol of each line of the vocabulary, if that can be found."""
    if not isinstance(layer.get("vocab_file"), str):
        return None
    named = Path(layer["vocab_file"])
    # The path is relative to where the trainer ran, which is usually above the config.
    places = [source.folder / named.name, config.parent / named.name]
    places += [folder / named for folder in config.resolve().parents]
    file = next((path for path in places if path.is_file()), None)
    if file is None:
        return None
    try:
        return "".join(line[:1] for line in file.read_text("utf-8-sig").split("\n"))
    except UnicodeDecodeError as error:
        raise TfzooError(f"{file} is not in UTF-8, as OpenSeq2Seq needs. Save it so.") from error
