"""The ops on complex numbers that signal processing needs, by real and imaginary parts."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule


def _is_complex(x: Term) -> bool:
    return x.tensor.dtype == "complex64"


def _parts(z: Term) -> tuple[Term, Term]:
    return z.op("Real", Tout=np.float32), z.op("Imag", Tout=np.float32)


def _joined(real: Term, imaginary: Term) -> list[Term]:
    return [real.op("Complex", imaginary, Tout=np.complex64)]


@rule("Exp")
def _exponential(node: Node, z: Term) -> list[Term] | None:
    if not _is_complex(z):
        return None
    real, angle = _parts(z)
    radius = real.op("Exp")
    return _joined(radius * angle.op("Cos"), radius * angle.op("Sin"))


@rule("Cast")
def _cast(node: Node, x: Term) -> list[Term] | None:
    if _is_complex(x) == (node.attr("DstT") == "complex64"):
        return None
    if _is_complex(x):
        return [x.op("Real", Tout=np.float32).cast(node.attr("DstT").numpy)]
    real = x.cast(np.float32)
    return _joined(real, real.op("ZerosLike"))


@rule("RealDiv")
def _quotient(node: Node, z: Term, divisor: Term) -> list[Term] | None:
    if not _is_complex(z):
        return None
    (a, b), (c, d) = _parts(z), _parts(divisor)
    norm = c * c + d * d
    return _joined((a * c + b * d) / norm, (b * c - a * d) / norm)
