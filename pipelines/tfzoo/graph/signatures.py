"""What each of TensorFlow's ops takes and gives, known without importing TensorFlow."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from tfzoo.sources.checkpoint import protos

AttrValue: TypeAlias = Any  # a protobuf class, which exists only at run time
Attributes = Mapping[str, AttrValue]


class Argument(NamedTuple):
    """A named input or output of an op. It stands for one tensor or for a list of them."""

    name: str
    type: int  # TensorFlow's number for its dtype, unless an attribute holds that
    type_attr: str
    number_attr: str
    type_list_attr: str


class Signature:
    """An op's arguments and attributes."""

    def __init__(self, definition: Any) -> None:
        self.inputs = [_argument(each) for each in definition.input_arg]
        self.outputs = [_argument(each) for each in definition.output_arg]
        self.attribute_types: dict[str, str] = {each.name: each.type for each in definition.attr}
        # Old writers lacked the newer attributes, and SavedModel exporters strip them.
        self.defaults = {
            each.name: each.default_value
            for each in definition.attr
            if each.HasField("default_value")
        }
        self.required = frozenset(self.attribute_types.keys() - self.defaults.keys())

    def output_type(self, attrs: Attributes, port: int) -> int | None:
        """Returns the number of the port's dtype, or None if there is no such port."""
        for _, dtype, type_attr, number_attr, type_list_attr in self.outputs:
            if type_list_attr:
                listed = self._value(type_list_attr, attrs).list.type
                if port < len(listed):
                    return int(listed[port])
                port -= len(listed)
                continue
            count = max(self._value(number_attr, attrs).i, 0) if number_attr else 1
            if port < count:
                return self._value(type_attr, attrs).type if type_attr else dtype
            port -= count
        return None

    def tensors(
        self, arguments: Sequence[Argument], attrs: Attributes
    ) -> Iterator[tuple[str, int]]:
        """Yields the argument's name and the dtype's number for each tensor of these arguments."""
        for name, dtype, type_attr, number_attr, type_list_attr in arguments:
            if type_list_attr:
                for listed in self._value(type_list_attr, attrs).list.type:
                    yield name, listed
                continue
            if type_attr:
                dtype = self._value(type_attr, attrs).type
            for _ in range(self._value(number_attr, attrs).i if number_attr else 1):
                yield name, dtype

    def bindings(self, count: int) -> Iterator[tuple[Argument, range]]:
        """Yields each input argument with its positions, in a node that has `count` inputs."""
        lists = sum(bool(each.number_attr or each.type_list_attr) for each in self.inputs)
        length, start = (count - len(self.inputs) + lists) // max(lists, 1), 0
        for each in self.inputs:
            stop = start + (length if each.number_attr or each.type_list_attr else 1)
            yield each, range(start, min(stop, count))
            start = stop

    def _value(self, name: str, attrs: Attributes) -> Any:
        return attrs[name] if name in attrs else self.defaults.get(name, _UNSET)


_UNSET = protos.AttrValue()


def _argument(definition: Any) -> Argument:
    return Argument(*(getattr(definition, field) for field in Argument._fields))


@cache
def _definitions() -> dict[str, Any]:
    listed = protos.OpList.FromString((protos.GENERATED / "signatures.binpb").read_bytes())
    return {definition.name: definition for definition in listed.op}


@cache
def signature_of(op: str) -> Signature | None:
    """Returns None for an op that TensorFlow does not know."""
    return Signature(_definitions()[op]) if op in _definitions() else None
