"""Takes the bytecode out of a description, so that no Keras ever gets to load it."""

import json

from tfzoo.config.model import ModelConfig
from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.sources.tensorflow2.keras.lambdas import library
from tfzoo.sources.tensorflow2.keras.lambdas.function import Function
from tfzoo.sources.tensorflow2.keras.lambdas.marshalled import Unreadable
from tfzoo.sources.tensorflow2.keras.stored import Description, Json, dicts_in
from tfzoo_runtime.errors import listing

REBUILT = "RebuiltLambda"
OF_ANY_LAYER = {"name", "trainable", "dtype", "batch_input_shape", "autocast"}
_OF_BOTH_TENSORFLOWS = ("2.2.4-tf", "2.3.0", "2.3.1")


def objection(config: Json) -> str | None:
    """Returns why a Lambda layer is not rebuilt, as a clause without a subject."""
    try:
        Function(config, 2)
    except Unreadable as reason:
        return str(reason)
    except (LookupError, TypeError, ValueError):
        return "is damaged"
    return None


class Lambdas:
    """The Lambda layers of an audited description, which it replaces by rebuilt ones."""

    def __init__(self, source: Description, config: ModelConfig) -> None:
        self._version = source.version
        self._open: dict[str, str] = {}  # by layer, a function whose meaning is in doubt
        self.names: list[str] = []
        self.are_random = False
        for layer in [
            each for each in dicts_in(source.model) if each.get("class_name") == "Lambda"
        ]:
            stored = layer["config"]
            used = Function(stored, 2).names
            major = config.lambda_tensorflow or _tensorflow_of(source)
            if major is None and (changed := [n for n in used if n in library.CHANGED_IN_2]):
                self._open[stored["name"]], major = changed[0], 2
            self.names.append(stored["name"])
            self.are_random |= any("random" in name for name in used)
            layer["class_name"] = REBUILT
            layer["config"] = {key: stored[key] for key in stored if key in OF_ANY_LAYER}
            # TensorFlow 1's functions take the old and the new names of their arguments.
            layer["config"] |= {"stored": json.dumps(stored), "major": major or 1}

    @property
    def doubts(self) -> list[Doubt]:
        if not self._open:
            return []
        text = (
            f"The Lambda layer {listing(self._open, 3)} calls {listing(set(self._open.values()))}, "
            f"which changed with TensorFlow 2, and Keras {self._version} ran on both releases."
        )
        each = (Alternative.of(f"TensorFlow {n}", {"model.lambda_tensorflow": n}) for n in (2, 1))
        return [Doubt.between("keras_release", text, each)]


def _tensorflow_of(source: Description) -> int | None:
    if source.version in _OF_BOTH_TENSORFLOWS:
        return None
    return 1 if source.release < (2, 3) else 2
