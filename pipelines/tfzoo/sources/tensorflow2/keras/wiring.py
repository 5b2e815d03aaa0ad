"""Connects the layers of a description, for the files that Keras 3 reads wrongly or not at all."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tfzoo.sources.tensorflow2.keras import catalogue, operations
from tfzoo.sources.tensorflow2.keras.catalogue import keras
from tfzoo.sources.tensorflow2.keras.layers import make_layer, safe_name
from tfzoo.sources.tensorflow2.keras.stored import Description, Json, plain, tuple_items
from tfzoo_runtime.tf import tf

_CONSTANT = "_CONSTANT_VALUE"


@dataclass(frozen=True)
class Reference:
    """One result of one call of a layer."""

    layer: str
    call: int
    index: int


class Call(NamedTuple):
    args: Any
    kwargs: dict[str, Any]


@dataclass
class Part:
    """A described layer or model, and the Keras 3 layer that is made of it."""

    described: Json
    layer: Any = None
    parts: list["Part"] = field(default_factory=list)  # of a model or a wrapper

    @property
    def kind(self) -> str:
        return str(self.described["class_name"])

    @property
    def name(self) -> str:
        config = self.described["config"]
        named = config if isinstance(config, dict) else self.described  # an old Sequential
        return str(named.get("name", ""))


def wire(described: Json, source: Description) -> Part:
    """Returns the layer or the model, which has no weights yet."""
    part = Part(described)

    def make_inner(inner: Json) -> Any:
        part.parts.append(wire(inner, source))
        return part.parts[-1].layer

    if part.kind in catalogue.MODELS:
        listed = described_layers(described)
        made = [make_inner(each) for each in listed]
        name = safe_name(part.name) or "model"
        if part.kind == "Sequential":
            part.layer = keras.Sequential([*_implied_input(described), *made], name=name)
        else:
            part.layer = _Connections(part, source).model(name)
    elif part.kind == "InputLayer":
        part.layer = _input_layer(described["config"], part.name)
    elif part.kind not in catalogue.OP_LAYERS:
        part.layer = make_layer(described, source, make_inner)
    return part


def described_layers(model: Json) -> list[Json]:
    config = model["config"]
    return list(config if isinstance(config, list) else config["layers"])


def _input_layer(config: Json, name: str) -> Any:
    shape = plain(config.get("batch_input_shape") or config["batch_shape"])
    dtype = config.get("dtype") or "float32"
    return keras.layers.InputLayer(batch_shape=shape, dtype=dtype, name=safe_name(name))


def _implied_input(model: Json) -> list[Any]:
    """Returns the input layer that a Sequential has only as a shape, as a list of one or none."""
    first = model
    while first["class_name"] == "Sequential":
        first = described_layers(first)[0]
    outermost = described_layers(model)[0]
    if outermost["class_name"] == "InputLayer":
        return []
    if first["class_name"] in catalogue.MODELS:
        first = described_layers(first)[0]
    config = first["config"]
    shape = config.get("batch_input_shape") or config.get("batch_shape")
    if shape is None and isinstance(model["config"], dict):
        shape = model["config"].get("build_input_shape")
    if shape is None:
        return []
    name = f"{Part(outermost).name or 'model'}_input"
    return [_input_layer({"batch_shape": shape, "dtype": config.get("dtype")}, name)]


class _Connections:
    """The calls of a functional model's layers, made in the order that their results allow."""

    def __init__(self, model: Part, source: Description) -> None:
        self._is_of_keras_2 = source.release < (3,)
        config = model.described["config"]
        self._parts = {part.described.get("name", part.name): part for part in model.parts}
        self._ends = [self._decoded(config[key]) for key in ("input_layers", "output_layers")]
        self._calls = {
            name: [self._call(node) for node in part.described["inbound_nodes"]]
            for name, part in self._parts.items()
        }
        # Releases differ in whether a nested model's own construction counts as its first call.
        numbers = defaultdict(set)
        for reference in _references([self._ends, self._calls]):
            numbers[reference.layer].add(reference.call)
        self._first = {
            name: min(numbers[name], default=0) if part.kind in catalogue.MODELS else 0
            for name, part in self._parts.items()
        }
        self._results: dict[tuple[str, int], list[Any]] = {
            (name, 0): [part.layer.output]
            for name, part in self._parts.items()
            if part.kind == "InputLayer"
        }

    def model(self, name: str) -> Any:
        pending = [(layer, n) for layer, calls in self._calls.items() for n in range(len(calls))]
        while pending:
            waiting = [each for each in pending if not self._try(*each)]
            if len(waiting) == len(pending):
                raise ValueError(f"the inputs of the layer {waiting[0][0]} are not in the model")
            pending = waiting
        inputs, outputs = (_unwrapped(self._resolved(ends)) for ends in self._ends)
        return keras.Model(inputs, outputs, name=name)

    def _try(self, name: str, number: int) -> bool:
        call, part = self._calls[name][number], self._parts[name]
        if any(self._key(reference) not in self._results for reference in _references(call)):
            return False
        args, kwargs = self._resolved(call)
        if part.kind in catalogue.OP_LAYERS:
            function = operations.function_of(part.described)
            part.layer = operations.Applied(
                function, safe_name(f"{name}/{number}" if number else name)
            )
            result = part.layer.on(*args, **kwargs)
        else:
            kwargs = {key: value for key, value in kwargs.items() if value is not None}
            if self._is_of_keras_2 and any(c.kwargs.get("training") for c in self._calls[name]):
                kwargs.setdefault("training", False)  # or Keras 3 would keep the last call's mode
            result = _called(part.layer, args, kwargs)
        self._results[name, number] = tf.nest.flatten(result)
        return True

    def _key(self, reference: Reference) -> tuple[str, int]:
        return reference.layer, reference.call - self._first[reference.layer]

    def _resolved(self, value: Any) -> Any:
        def tensor(leaf: Any) -> Any:
            is_reference = isinstance(leaf, Reference)
            return self._results[self._key(leaf)][leaf.index] if is_reference else leaf

        return tf.nest.map_structure(tensor, value)

    def _call(self, node: Json) -> Call:
        if isinstance(node, dict) and "args" in node:  # Keras 3
            return Call(self._decoded(node["args"]), self._decoded(node["kwargs"]))
        # Keras 2 lists the first argument, and repeats the others behind each of its tensors.
        entries = list(_entries(node))
        kwargs = entries[0][3] if len(entries[0]) > 3 else {}
        return Call([_unwrapped(self._decoded(node))], self._decoded(kwargs))

    def _decoded(self, value: Json) -> Any:
        if isinstance(value, dict) and value.get("class_name") == "__keras_tensor__":
            return Reference(*value["config"]["keras_history"])
        if _is_entry(value) and value[0] in self._parts:
            return Reference(*value[:3])
        if _is_entry(value) and value[0] == _CONSTANT:
            return value[2]
        if isinstance(value, list):
            return [self._decoded(item) for item in value]
        if isinstance(value, dict) and value.get("class_name") == "__tuple__":
            return tuple(self._decoded(tuple_items(value)))
        if isinstance(value, dict) and "class_name" not in value:
            return {key: self._decoded(item) for key, item in value.items()}
        return plain(value)


def _called(layer: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    is_recurrent = isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional)
    if is_recurrent and args and isinstance(args[0], list):  # Keras 2 lists the state as inputs
        sequence, *state = args[0]
        return layer(sequence, **{**kwargs, "initial_state": state})
    return layer(*args, **kwargs)


def _is_entry(value: Json) -> bool:
    return isinstance(value, list) and len(value) in (3, 4) and isinstance(value[0], str)


def _entries(node: Json) -> Iterator[Json]:
    if _is_entry(node):
        yield node
    else:
        for item in node.values() if isinstance(node, dict) else node:
            yield from _entries(item)


def _references(value: Any) -> list[Reference]:
    return [leaf for leaf in tf.nest.flatten(value) if isinstance(leaf, Reference)]


def _unwrapped(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
