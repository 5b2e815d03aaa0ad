"""Finds the ends of OpenSeq2Seq's models that are no plain CTC recognisers.

Its trainer builds each model under `ForwardPass`, and the loss under `ForwardPass/Loss`. So the
outputs of a training graph are what that loss reads.
"""

import re
from dataclasses import replace

import yaml

from tfzoo.config.model import InputConfig
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.builder import Builder
from tfzoo.graph.match import skip
from tfzoo.graph.shapes import fed_shape, recorded_shape
from tfzoo.passes import names
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft, reads_data
from tfzoo.storage.paths import CONF
from tfzoo_runtime.errors import listing

_FAMILY = "openseq2seq"
_CTC_DECODER = "fully_connected_ctc_decoder/"
_FIRST_TOWER = re.compile(r"(.*/)?ForwardPass/")
_LOSS = re.compile(r"(.*/)?ForwardPass/Loss/")
_TACOTRON = "ForwardPass/tacotron_2_decoder"
_TACOTRON_ENDS = [
    f"{_TACOTRON}/{name}" for name in ("add", "Sigmoid", "post_net_proj/conv1d/Squeeze")
]


@Pass.define("openseq2seq_ends", Phase.PREPARING, exact=True)
def choose_ends(draft: Draft, report: Report) -> Draft | None:
    """Replaces the family's inputs and outputs, where the graph has no CTC decoder."""
    config, graph = draft.config, draft.graph
    tower = [node for node in graph if _FIRST_TOWER.match(node.name)]
    if config.family != _FAMILY or not tower:
        return None
    has_own_outputs = not any(_CTC_DECODER in name for name in config.outputs)
    if any(_CTC_DECODER in node.name for node in tower):
        if not has_own_outputs and any("/jca_decoder/" in node.name for node in tower):
            report.note("Of the two decoders, the CTC one is taken, which transcribes alone.")
        return None

    outputs = config.outputs
    if not has_own_outputs:
        outputs = [str(tensor) for tensor in _ends(draft, tower, report)]
        if outputs:
            report.chose(f"This is no CTC model. Chose the outputs {listing(outputs)}.")
    inputs = _without_the_familys(config.inputs)
    ends = [tensor for name in outputs if (tensor := names.find(draft, name))]
    inputs = inputs or _with_any_batch(graph, ends)
    is_training = any(_LOSS.match(node.name) for node in tower)
    return replace(
        draft,
        input_settings=inputs,
        output_names=outputs,
        # Tacotron needs its pre-net's dropout to speak, so its inference graph keeps it.
        inherent_random=[] if is_training or config.keep_random is not None else [f"*{_TACOTRON}"],
        metadata=replace(draft.metadata, without_task=True),
    )


def _without_the_familys(inputs: list[InputConfig]) -> list[InputConfig]:
    """Returns the inputs that are not in the family's model file, which describes a CTC model."""
    entries = yaml.safe_load((CONF / "model" / f"{_FAMILY}.yaml").read_bytes())["inputs"]
    familys = {(entry["tensor"], entry.get("optional", False)) for entry in entries}
    return [each for each in inputs if (each.tensor, each.optional) not in familys]


def _ends(draft: Draft, tower: list[Node], report: Report) -> list[Tensor]:
    """Returns the model's outputs, or none to leave them to the choice for any checkpoint."""
    graph = draft.graph
    varying = graph.descendants(graph.of_op(op_kinds.SOURCES))
    model = {node for node in tower if node in varying and not _LOSS.match(node.name)}
    read = dict.fromkeys(t for node in tower if _LOSS.match(node.name) for t in node.inputs)
    scored = [tensor for tensor in read if tensor.node in model and "float" in str(tensor.dtype)]
    if len(scored) == 1 and (head := _unused_head(tower, list(read))):
        return [_full_softmax(graph, scored[0], head, report)]
    if scored:
        return scored
    if tacotron := [tensor for name in _TACOTRON_ENDS if (tensor := names.find(draft, name))]:
        return tacotron
    return [node.out() for node in tower if _gives_decoded_symbols(node)][-1:]


def _gives_decoded_symbols(node: Node) -> bool:
    """Returns whether it takes the best beam of a search, or the best symbol of each step."""
    if node.op not in ("StridedSlice", "ArgMax") or "int" not in str(node.out().dtype):
        return False
    ranks = [len(recorded_shape(tensor) or ()) for tensor in (node.inputs[0], node.out())]
    return ranks == [3, 2]


def _unused_head(tower: list[Node], read_by_loss: list[Tensor]) -> Node | None:
    """Returns the dense layer whose bias a sampled softmax reads in place of its logits."""
    for node in tower:
        is_dense = node.op == "BiasAdd" and node.inputs[0].op == "MatMul"
        if is_dense and not node.readers and skip(node.inputs[1]) in map(skip, read_by_loss):
            return node
    return None


def _full_softmax(graph: Graph, states: Tensor, head: Node, report: Report) -> Tensor:
    product, bias = head.inputs
    scores = Builder(graph, head.name)("BatchMatMulV2", states, product.inputs[1])
    logits = graph.add("BiasAdd", head.name, [scores, bias])
    report.fixed([logits.node], "the logits of all words, which sampled softmax never computes")
    return logits


def _with_any_batch(graph: Graph, outputs: list[Tensor]) -> list[InputConfig]:
    """Returns the iterator's ports that the outputs read, with an open batch size."""
    path = graph.ancestors(outputs, controls=False, stop=reads_data)
    read = {t for node in path if not reads_data(node) for t in node.inputs if reads_data(t.node)}
    return [
        InputConfig(str(tensor), shape=[-1] * len(shape), device_shape=[1, *shape[1:]])
        for tensor in sorted(read, key=str)
        if (shape := fed_shape(tensor))
    ]
