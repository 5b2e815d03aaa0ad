"""The dtypes of a node's tensors, as its op's signature gives them. `Tensor.dtype` asks here."""

from itertools import islice

from tfzoo.graph import op_kinds
from tfzoo.graph.signatures import Attributes, signature_of
from tfzoo.sources.checkpoint.tensors import DType

# The attributes in which custom ops customarily keep the dtypes of their results.
_CUSTOMARY = ("dtype", "out_type", "output_type", "output_types", "dtypes", "Tout", "T")


def output_dtype(op: str, attrs: Attributes, port: int) -> DType | None:
    """Returns None if the op is unknown or has no such port.

    A resource variable has the dtype of its value, not of its handle.
    """
    if op in op_kinds.VARIABLES and port == 0 and "dtype" in attrs:
        return DType.from_number(attrs["dtype"].type)
    signature = signature_of(op)
    number = signature.output_type(attrs, port) if signature else None
    return None if number is None else DType.from_number(number)


def input_dtype(op: str, attrs: Attributes, index: int) -> DType | None:
    """Returns None if the op is unknown or has no such input."""
    signature = signature_of(op)
    tensors = signature.tensors(signature.inputs, attrs) if signature else ()
    return next((DType.from_number(n) for _, n in islice(tensors, index, index + 1)), None)


def customary_dtype(attrs: Attributes, port: int) -> DType | None:
    """Returns the dtype that the attributes of an unknown op suggest for this port, if any."""
    for attr in (attrs[name] for name in _CUSTOMARY if name in attrs):
        numbers = [attr.type] if attr.type else attr.list.type[port : port + 1]
        if numbers:
            return DType.from_number(numbers[0])
    return None
