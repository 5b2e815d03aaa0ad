"""Numbers as text, as an Estimator gives its classes."""

import numpy as np

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.interpreter import evaluate
from tfzoo.graph.match import skip
from tfzoo.graph.signatures import signature_of
from tfzoo.graph.terms import Term
from tfzoo.lowering.refusal import Refusal
from tfzoo.lowering.rules import rule

_KEEPS_NUMBERS = op_kinds.IDENTITIES | op_kinds.RESHAPES | op_kinds.SLICES | {"Tile", "Cast"}
_MOST_CLASSES = 2**17


def prints_integers(node: Node) -> bool:
    """Returns whether the node gives nothing but the digits of whole numbers."""
    signature = signature_of(node.op)
    if node.op != "AsString" or signature is None or node.attr("T") not in ("int32", "int64"):
        return False
    return all(node.attrs.get(name, usual) == usual for name, usual in signature.defaults.items())


@rule("AsString", on=("onnx",))
def _refuse_formats(node: Node, x: Term) -> None:
    if not prints_integers(node):
        raise Refusal("ONNX turns only plain integers into text, so it lacks", [node.name])


@rule("AsString", on=("tflite",))
def _names_of_classes(node: Node, x: Term) -> list[Term] | None:
    """Looks the digits up, where the numbers are known to be those of classes."""
    count = _class_count(x, skip(x.tensor, _KEEPS_NUMBERS))
    if not prints_integers(node) or not 0 < count <= _MOST_CLASSES:
        return None
    return [x.constant([b"%d" % number for number in range(count)], object).take(x)]


def _class_count(like: Term, source: Tensor) -> int:
    """Returns a number above all that the tensor can hold, or one below 1 if it knows none."""
    if (listed := evaluate(source)) is not None:
        return int(listed.max()) + 1 if listed.size and listed.min() >= 0 else 0
    is_ranking = source.op == "TopKV2" and source.port == 1
    if not is_ranking and source.op not in ("ArgMax", "ArgMin"):
        return 0
    axis = np.array(-1) if is_ranking else evaluate(source.inputs[1])
    shape = Term(like.builder, source.inputs[0]).static_shape
    return 0 if shape is None or axis is None else shape[axis.item()]
