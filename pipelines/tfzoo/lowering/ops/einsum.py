"""The forms of Einsum that a converter lacks."""

from functools import reduce
from string import ascii_letters

from tfzoo.graph import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


def _labels(node: Node, operands: tuple[Term, ...]) -> list[str] | None:
    """Returns the letters of each operand and then of the result, with letters for "..." too."""
    equation = node.attr("equation")
    terms = equation.replace("->", ",").split(",")
    if "..." not in equation:
        return list(terms)
    if None in (ranks := [each.rank for each in operands]):
        return None
    counts = [
        (rank or 0) - len(t.replace("...", "")) for rank, t in zip(ranks, terms, strict=False)
    ]
    spare = "".join(each for each in ascii_letters if each not in equation)[: max(counts)]
    pairs = zip(terms, [*counts, len(spare)], strict=True)
    return [term.replace("...", spare[len(spare) - count :]) for term, count in pairs]


def _arranged(x: Term, own: str, wanted: str) -> Term:
    """Sums the axes that are not wanted, and puts the others in the wanted order."""
    if summed := [axis for axis, letter in enumerate(own) if letter not in wanted]:
        x = x.op("Sum", summed)
    kept = "".join(letter for letter in own if letter in wanted)
    return x if kept == wanted else x.transpose(*map(kept.index, wanted))


def _as_product(node: Node, *operands: Term) -> list[Term] | None:
    labels = _labels(node, operands)
    if labels is None or any(len(set(each)) < len(each) for each in labels):
        return None
    if len(operands) == 1:
        return [_arranged(operands[0], *labels)]
    (a, b), (left, right, result) = operands, labels
    batch = "".join(each for each in result if each in left and each in right)
    rows = "".join(each for each in result if each not in right)
    columns = "".join(each for each in result if each not in left)
    inner = "".join(each for each in left if each in right and each not in result)

    def sizes(x: Term, own: str, letters: str) -> list[Term]:
        return [x.shape[own.index(letter)] for letter in letters]

    def as_matrices(x: Term, own: str, down: str, across: str) -> Term:
        arranged = _arranged(x, own, batch + down + across)
        if len(down) == len(across) == 1:
            return arranged
        one = x.constant(1, "int32")
        sides = (reduce(Term.__mul__, sizes(x, own, each), one) for each in (down, across))
        return arranged.reshape(*sizes(x, own, batch), *sides)

    matrices = as_matrices(a, left, rows, inner), as_matrices(b, right, inner, columns)
    product = matrices[0].pair("BatchMatMulV2" if batch else "MatMul", matrices[1])
    shape = [*product.sizes(len(batch)), *sizes(a, left, rows), *sizes(b, right, columns)]
    return [_arranged(product.reshape(*shape), batch + rows + columns, result)]


@rule("Einsum", on=("onnx",))
def _with_ellipsis(node: Node, *operands: Term) -> list[Term] | None:
    return _as_product(node, *operands) if "..." in node.attr("equation") else None


@rule("Einsum", on=("tflite",))
def _beyond_the_converter(node: Node, *operands: Term) -> list[Term] | None:
    """It takes a plain product of two operands, whose only open size is the batch."""
    given, _, result = node.attr("equation").partition("->")
    left, *right = map(set, given.split(","))
    own = [left - right[0], right[0] - left] if right else []
    is_plain = bool(own) and all(letters and letters <= set(result) for letters in own)
    if is_plain and not any(-1 in (each.static_shape or ())[1:] for each in operands):
        return None
    return _as_product(node, *operands)
