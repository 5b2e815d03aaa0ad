"""Puts each lookup layer's vocabulary into its settings, from the assets of a `.keras` file."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tfzoo.sources.tensorflow2.keras import catalogue
from tfzoo.sources.tensorflow2.keras.stored import Description, Json, member, plain
from tfzoo.sources.tensorflow2.keras.weights import snake_case
from tfzoo.sources.tensorflow2.keras.wiring import described_layers
from tfzoo_runtime.errors import TfzooError

KINDS = ("TextVectorization", "StringLookup", "IntegerLookup")


def fill_in(source: Description, file: Path) -> None:
    places = {id(config): place for config, place in _places(source.model, "assets")}
    for config in source.configs_of(*KINDS):
        size = config.pop("vocabulary_size", None)
        config.pop("has_input_vocabulary", None)
        words = plain(config.get("vocabulary"))
        if words is None and id(config) in places:
            words = _read(file, f"{places[id(config)]}/vocabulary.txt", size)
            if words and "vocabulary_dtype" in config:
                words = [int(word) for word in words]
        lacks_weights = config.get("output_mode") == "tf_idf" and not config.get("idf_weights")
        # A text is a path on its author's machine, and is never opened on this one.
        if words is None or isinstance(words, str) or lacks_weights:
            raise TfzooError(
                f"{file.name} lacks the {'weights of the ' * lacks_weights}vocabulary of the layer "
                f"{config['name']}, in a form that tfzoo reads. Export a SavedModel (model.export, "
                "or tf.saved_model.save), and convert that."
            )
        config["vocabulary"] = words if isinstance(words, list) else list(map(_item, words))


def _item(word: Json) -> Json:
    return word.item() if hasattr(word, "item") else word


def _places(model: Json, folder: str) -> Iterator[tuple[Json, str]]:
    """Yields each layer's settings and its folder, which is named after its class and its place."""
    seen: Counter[str] = Counter()
    for layer in described_layers(model):
        name = snake_case(layer["class_name"])
        place = f"{folder}/layers/{name}" + (f"_{seen[name]}" if seen[name] else "")
        seen[name] += 1
        yield layer["config"], place
        if layer["class_name"] in catalogue.MODELS:
            yield from _places(layer, place)


def _read(file: Path, name: str, size: int | None) -> list[str] | None:
    try:
        text = member(file, name) if zipfile.is_zipfile(file) else (file.parent / name).read_bytes()
        words = text.decode().replace("\r\n", "\n").split("\n")
    except (KeyError, OSError, UnicodeDecodeError):
        return None
    return words if size in (None, len(words)) else None  # a word may hold a line break
