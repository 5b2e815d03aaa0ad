"""Reads a TensorFlow.js layers model, which is a Keras description with weights by their names."""

import re
from pathlib import Path

from tfzoo.sources.checkpoint.files import damaged
from tfzoo.sources.checkpoint.tensorflow_js_files import read_index
from tfzoo.sources.tensorflow2.keras.stored import Description, Json, Stored, dicts_in
from tfzoo.sources.tensorflow2.keras.wiring import described_layers
from tfzoo.sources.tensorflow2.tensorflow_js.arrays import read_arrays

# The layers that were written in JavaScript compute as this release's did.
_LIKE_ITS_OWN_LAYERS = "2.3.1"


def read_description(path: Path) -> Description:
    topology = read_index(path)["modelTopology"]
    model, version = topology.get("model_config", topology), str(topology.get("keras_version"))
    if not isinstance(model, dict) or not {"class_name", "config"} <= model.keys():
        raise damaged(path, "it describes no layers")
    if version[:1].isdecimal():
        return Description(model, version)
    for each in dicts_in(model):  # JavaScript writes null for what Python leaves out
        for key in [key for key, value in each.items() if value is None]:
            del each[key]
    return Description(model, _LIKE_ITS_OWN_LAYERS)


def read_weights(path: Path, source: Description) -> Stored:
    layers = {each["config"]["name"]: _names_in(each) for each in described_layers(source.model)}
    arrays, by_layer = {}, {name: list[str]() for name in layers}
    for key, array in read_arrays(path).items():
        # A key begins with its layer's name, but may lack or add the names of the models round it.
        fits = sorted(
            (found.start(), -len(found[1]), name != layer, layer)
            for layer, names in layers.items()
            for name in names
            if name in key and (found := re.search(f"(?:^|/)({re.escape(name)})/", key))
        ) or [
            (0, 0, False, layer)  # a scope gets a number where its name was taken
            for layer, names in layers.items()
            if re.sub(r"_\d+$", "", key.partition("/")[0]) in names
        ]
        if not fits or (len(fits) > 1 and fits[0][:3] == fits[1][:3]):
            raise damaged(path, f"it does not show which layer the weight {key} belongs to")
        layer = fits[0][-1]
        by_layer[layer].append(f"{layer}/{key}")
        arrays[f"{layer}/{key}"] = array
    return Stored(arrays, by_layer)


def _names_in(layer: Json) -> set[str]:
    """Returns the name of the layer, and those of the layers inside it."""
    configs = [each.get("config") for each in dicts_in(layer) if "class_name" in each]
    names = {each["name"] for each in configs if isinstance(each, dict) and each.get("name")}
    ways = ("", "forward_", "backward_") if layer["class_name"] == "Bidirectional" else ("",)
    return {way + name for name in names for way in ways}
