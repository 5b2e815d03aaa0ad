"""Leaves out an output that the source itself cannot compute.

Transformers' encoder-decoder models export their cache as one stack of tensors, some as long as
the encoder's input and some as the decoder's. In Whisper those lengths are never equal.
"""

from collections.abc import Sequence
from dataclasses import replace

from tfzoo.data.synthetic import Synthetic
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.data.synthetic.solver import Trials, failing_node
from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.match import skip
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.pipeline.built_in_batch.trials import runnable
from tfzoo_runtime.errors import listing


@Pass.define("unstackable_outputs", Phase.FREEZING, exact=True)
def leave_out(draft: Draft, report: Report) -> Draft:
    stacks = [each for each in draft.outputs if _stacks_other_inputs(draft, each)]
    if draft.config.outputs or len(stacks) in (0, len(draft.outputs)):
        return draft
    try:
        broken = _broken(draft, stacks)
    except NoSample:  # which verification reports
        return draft
    if not broken:
        return draft
    report.fixed([each.node for each in broken], "Left out outputs that the source cannot compute.")
    report.note(
        f"Left out {listing(broken)}: its parts differ in size on every input that was tried, so "
        "TensorFlow cannot stack them either."
    )
    kept = [each for each in draft.outputs if each not in broken]
    signature = {
        side: {key: name for key, name in names.items() if name not in map(str, broken)}
        for side, names in draft.metadata.signature.items()
    }
    return replace(draft, outputs=kept, metadata=replace(draft.metadata, signature=signature))


def _stacks_other_inputs(draft: Draft, output: Tensor) -> bool:
    """Returns whether it is a stack, of whose parts only some follow an input of open size."""
    stack = skip(output).node
    if stack.op != "Pack":
        return False
    opened = {draft.graph[p.placeholder] for p in draft.inputs if -1 in (p.shape or [])[1:]}
    for placeholder in opened:
        reached = draft.graph.descendants(
            [placeholder], through=lambda node: node.op not in op_kinds.SHAPE_READERS
        )
        if len({part.node in reached for part in stack.inputs}) > 1:
            return True
    return False


def _broken(draft: Draft, stacks: list[Tensor]) -> list[Tensor]:
    """Returns the stacks that fail where the other outputs run, and that no sizes mend."""
    others = [each for each in draft.outputs if each not in stacks]
    if _placeholders(draft, others) != _placeholders(draft, draft.outputs):
        return []
    rest = runnable(replace(draft, outputs=others))
    sample = Synthetic(rest, draft.config, seed=0).sample(0, draft.inputs)
    broken = []
    for stack in stacks:
        source = runnable(replace(draft, outputs=[*others, stack]))
        trials = Trials(source)
        error = trials.failure(sample)
        node = error and failing_node(source.reference, error)
        if node and node.name == skip(stack).node.name:
            solved = Synthetic(source, draft.config, seed=0).sample(0, draft.inputs)
            broken += [stack] if trials.failure(solved) else []
    return broken


def _placeholders(draft: Draft, outputs: Sequence[Tensor]) -> set[str]:
    return {node.name for node in draft.graph.ancestors(outputs) if node.op == "Placeholder"}
