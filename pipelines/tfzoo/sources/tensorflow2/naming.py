"""Gives the tensors of a GraphDef the names by which their authors know them."""

import re
from typing import Any

from tfzoo_runtime.ports import split_name, with_port

SERVING = "serving_default"
_FORMER_NAMES = "former_names"  # a signature, so that `load` takes these too
_ORDER = "signed_in_order"  # a collection, as a signature is a map and keeps no order


def signed_in_order(meta: Any) -> list[str]:
    """Returns the tensors that a Namer has signed, in the order of the source's own lists."""
    listed = meta.collection_def[_ORDER].bytes_list.value if _ORDER in meta.collection_def else ()
    return [name.decode() for name in listed]


class Namer:
    """Adds nodes to a MetaGraphDef under free names, and lists them in its signature."""

    def __init__(self, meta: Any, *, keeps_former_names: bool = False) -> None:
        self._meta = meta
        self._keeps_former_names = keeps_former_names
        self._nodes = {node.name: node for node in meta.graph_def.node}

    def free(self, wanted: str) -> str:
        """Returns a name like this one that is valid, and that no node has."""
        name = base = re.sub(r"[^A-Za-z0-9_./-]|^(?=[_/-])|^$", ".", wanted)
        number = 0
        while name in self._nodes:
            number += 1
            name = f"{base}_{number}"
        return name

    def add(self, op: str, wanted: str, *inputs: str) -> Any:
        node = self._meta.graph_def.node.add(name=self.free(wanted), op=op, input=inputs)
        self._nodes[node.name] = node
        return node

    def identity(self, wanted: str, tensor: str, dtype: int, shape: Any) -> Any:
        node = self.add("Identity", wanted, tensor)
        node.attr["T"].type = dtype
        node.attr["_output_shapes"].list.shape.append(shape)
        return node

    def sign_input(self, key: str, info: Any) -> None:
        """Makes the input a placeholder that is named after its key."""
        name, _ = split_name(info.name)
        old = self._nodes.get(name)
        if name != key and old is not None and old.op == "Placeholder":
            new = self.add("Placeholder", key)
            new.attr["dtype"].type = info.dtype
            new.attr["shape"].shape.CopyFrom(info.tensor_shape)
            old.CopyFrom(type(old)(name=name, op="Identity", input=[new.name]))
            old.attr["T"].type = info.dtype
            old.attr["_output_shapes"].list.shape.append(info.tensor_shape)
            name = new.name
        self._sign("inputs", key, info, name)

    def sign_output(self, key: str, info: Any) -> None:
        """Adds a node that gives the output under its key."""
        name, port = split_name(info.name)
        if name != key or port:
            name = self.identity(key, info.name, info.dtype, info.tensor_shape).name
        self._sign("outputs", key, info, name)

    def _sign(self, side: str, key: str, info: Any, name: str) -> None:
        self._meta.collection_def[_ORDER].bytes_list.value.append(f"{name}:0".encode())
        former = with_port(info.name)
        is_renamed = self._keeps_former_names and former != f"{name}:0"
        aliases = [former, former.removesuffix(":0")] if is_renamed else []
        for signature, each in [(SERVING, key), *((_FORMER_NAMES, alias) for alias in aliases)]:
            signed = getattr(self._meta.signature_def[signature], side)[each]
            signed.CopyFrom(info)
            signed.name = f"{name}:0"
