"""The ops on complex numbers that signal processing needs, by real and imaginary parts."""

import numpy as np

from tfzoo.graph.graph import Graph
from tfzoo.graph.lowering.terms import Rule, Term
from tfzoo.graph.node import Node


def _is_complex(x: Term) -> bool:
    return x.tensor.dtype == "complex64"


def _parts(z: Term) -> tuple[Term, Term]:
    return z.op("Real", Tout=np.float32), z.op("Imag", Tout=np.float32)


def _joined(real: Term, imaginary: Term) -> list[Term]:
    return [real.op("Complex", imaginary, Tout=np.complex64)]


def _exponential(node: Node, z: Term) -> list[Term] | None:
    if not _is_complex(z):
        return None
    real, angle = _parts(z)
    radius = real.op("Exp")
    return _joined(radius * angle.op("Cos"), radius * angle.op("Sin"))


def _cast(node: Node, x: Term) -> list[Term] | None:
    if _is_complex(x) == (node.attr("DstT") == "complex64"):
        return None
    if _is_complex(x):
        return [x.op("Real", Tout=np.float32).cast(node.attr("DstT").numpy)]
    real = x.cast(np.float32)
    return _joined(real, real.op("ZerosLike"))


def _quotient(node: Node, z: Term, divisor: Term) -> list[Term] | None:
    if not _is_complex(z):
        return None
    (a, b), (c, d) = _parts(z), _parts(divisor)
    norm = c * c + d * d
    return _joined((a * c + b * d) / norm, (b * c - a * d) / norm)


def split_constants(graph: Graph) -> None:
    """Builds each complex constant from two real ones."""
    for node in graph.of_op("Const"):
        if node.attr("dtype") == "complex64":
            parts = [graph.constant(node.name, each) for each in (node.value.real, node.value.imag)]
            for part in parts:
                graph.connect(part.node, controls=node.controls)
            graph.become(node, "Complex", parts, T=np.float32, Tout=np.complex64)


COMPLEX_NUMBERS: dict[str, Rule] = {"Exp": _exponential, "Cast": _cast, "RealDiv": _quotient}
