"""Rewrites what the converters of both ONNX and TFLite lack or misread."""

from tfzoo.detector.tensorflow import crops
from tfzoo.graph import Graph, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.lowering import lower, narrow_floats
from tfzoo.graph.match import Op, matches_at
from tfzoo.lowering.recurrence.lifting import lift_loops
from tfzoo.lowering.recurrence.unrolling import unroll
from tfzoo.passes.batch import static_branches
from tfzoo.records.fix import Fix
from tfzoo.targets.portable import rounding
from tfzoo.targets.portable.prepared import Prepared
from tfzoo.targets.portable.shapes import with_one_sample

_MOST_UNROLLED_NODES = 50_000  # a converter takes minutes over more
_TWO_FACTORS = Op("Mul", Op("Mul", "x", "first", name="inner"), "second")


def use_plain_ops(prepared: Prepared) -> None:
    graph = prepared.graph
    prepared.fixes += [lower(graph), narrow_floats(graph)]
    prepared.fixes += [crops.spell_out(graph), rounding.simplify(graph)]
    prepared.fixes.append(_merge_factors(graph))
    if graph.of_op(op_kinds.SWITCHES):
        prepared.fixes.append(static_branches.fold(graph, prepared.ends))
    prepared.prune()


def _merge_factors(graph: Graph) -> Fix:
    """Multiplies once where two constants follow each other, as in a PReLU written by hand."""
    merged = []
    conditional = graph.descendants(graph.of_op(op_kinds.CONTROL_FLOW))
    for node in graph.of_op("Mul"):
        if node in conditional or node.out().dtype != "float32":
            continue
        for found in matches_at(node, _TWO_FACTORS):
            factors = [found[name] for name in ("first", "second")]
            is_only_reader = len(graph.consumers(found["inner"].node)) == 1
            if is_only_reader and all(factor.op == "Const" for factor in factors):
                first, second = (factor.node.value for factor in factors)
                if 1 in (first.size, second.size):
                    product = Builder(graph, node.name).tensor(first * second)
                    graph.connect(node, inputs=[found["x"], product])
                    merged.append(node.name)
                    break
    return Fix.exact("merged_factors", merged, "Two constant factors became one.")


def unroll_loops(prepared: Prepared) -> None:
    """Lays out the turns of the recurrent layers, if each has a bound."""
    if not prepared.graph.of_op("LoopCond"):
        return
    inputs = prepared.inputs
    lifted = lift_loops(prepared.graph, inputs, prepared.outputs)
    if lifted.declined and (single := with_one_sample(inputs)) != inputs:
        inputs, lifted = single, lift_loops(prepared.graph, single, prepared.outputs)
        if any(loop.turns == 1 for loop in lifted.recurrences):
            return  # the open axis was the sequence's length, and no batch
    loops = lifted.recurrences
    if not loops or not all(loop.turns for loop in loops):
        return
    if sum((loop.turns or 0) * len(loop.step) for loop in loops) > _MOST_UNROLLED_NODES:
        return
    for loop in loops:
        unroll(lifted.graph, loop)
    for node in [node for node in lifted.graph if "@" in node.name]:  # TensorFlow refuses that sign
        lifted.graph.rename(node, node.name.replace("@", "/turn_"))
    if inputs != prepared.inputs:
        prepared.notes.append(
            "A loop is unrolled for fixed sizes, so the result takes a batch of 1."
        )
    prepared.graph, prepared.inputs = lifted.graph, inputs
    names = [loop.name for loop in loops]
    prepared.fixes.append(Fix.exact("unrolled_loops", names, "Laid out turn by turn."))
    prepared.prune()
