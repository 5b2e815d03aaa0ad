"""Rewrites single ops as plain ones that compute the same. It knows no back end.

A target calls `lower` with the ops that its converter lacks.
"""

from collections.abc import Collection

from tfzoo.graph.graph import Graph
from tfzoo.graph.lowering.audio import AUDIO
from tfzoo.graph.lowering.beams import BEAMS
from tfzoo.graph.lowering.cells import CELLS
from tfzoo.graph.lowering.complex_numbers import COMPLEX_NUMBERS
from tfzoo.graph.lowering.formulas import FORMULAS
from tfzoo.graph.lowering.gradients import GRADIENTS
from tfzoo.graph.lowering.matrices import MATRICES
from tfzoo.graph.lowering.precision import narrow_floats
from tfzoo.graph.lowering.resizes import RESIZES
from tfzoo.graph.lowering.rewrite import apply_rules
from tfzoo.graph.lowering.segments import SEGMENTS
from tfzoo.graph.lowering.sparse import SPARSE
from tfzoo.graph.lowering.warps import WARPS
from tfzoo.records.fix import Fix
from tfzoo_runtime.errors import listing

__all__ = ["RULES", "lower", "narrow_floats"]

_LAYERS = AUDIO | BEAMS | CELLS | RESIZES | WARPS
_ARITHMETIC = COMPLEX_NUMBERS | FORMULAS | GRADIENTS | MATRICES | SEGMENTS | SPARSE
RULES = _LAYERS | _ARITHMETIC


def lower(graph: Graph, ops: Collection[str] = RULES.keys()) -> Fix:
    """Replaces the nodes of these kinds, of those in `RULES`. The graph then needs pruning."""
    kinds = {node: node.op for node in graph.of_op(ops)}
    nodes = apply_rules(graph, RULES, kinds)
    detail = f"Written with plain ops: {listing(sorted({kinds[node] for node in nodes}))}."
    return Fix.exact("plain_ops", [node.name for node in nodes], detail)
