"""Leaves to `tfzoo.load` the end of a model that OpenVINO lacks: beam search, and strings.

Each pass takes the last part off what remains, so its steps run before those of earlier passes.
"""

from collections.abc import Sequence
from dataclasses import replace

from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.trial import ELEMENTWISE
from tfzoo.lowering.draft import HostStep, Lowered
from tfzoo.lowering.openvino import text_outputs
from tfzoo.lowering.openvino.convert import to_openvino
from tfzoo.lowering.refusal import Refusal
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.frozen import FrozenModel
from tfzoo_runtime import host_steps
from tfzoo_runtime.ports import Input, Port

_SEARCH = "CTCBeamSearchDecoder"
_KEEPS_SHAPE = ELEMENTWISE | op_kinds.IDENTITIES | {"Softmax", "LogSoftmax", "Sigmoid", "Tanh"}


@Pass.define("host_strings", Phase.LOWERING, exact=True)
def cut_strings(draft: Lowered, report: Report) -> None:
    if not text_outputs.computes_text(draft.frozen):
        return
    graph, ends = draft.graph, draft.ends
    if obstacles := text_outputs.obstacles(graph, ends):
        raise Refusal("OpenVINO cannot convert", [node.name for node in obstacles])
    numbered = text_outputs.number(graph, ends)
    ports = [
        replace(p, dtype=str(t.dtype)) for p, t in zip(draft.frozen.outputs, ends, strict=True)
    ]
    draft.frozen = replace(draft.frozen, graph=graph.copy(), outputs=ports)
    words = {"vocabulary": list(map(host_steps.as_text, numbered.vocabulary))}
    draft.host_steps[:0] = [
        *(_on_output(host_steps.WORDS, str(t), "text", words) for t in numbered.words),
        *(_on_output(host_steps.DECIMALS, str(t), "text", {}) for t in numbered.decimals),
    ]
    detail = "The IR gives numbers, which tfzoo.load turns into the source's strings."
    report.fixed((t.node for t in (*numbered.words, *numbered.decimals)), detail)


def _on_output(op: str, tensor: str, suffix: str, options: dict) -> HostStep:
    return HostStep(op, [tensor], {tensor: f"{tensor}/{suffix}"}, options)


@Pass.define("host_beam_search", Phase.LOWERING, exact=True)
def cut_searches(draft: Lowered, report: Report) -> None:
    whole = draft.frozen
    if searches := _searches(whole.graph):
        draft.restart_from(_up_to(searches, whole))
        later = [name for name in whole.output_names if name not in draft.outputs]
        draft.host_steps[:0] = [*map(_search, searches), *_after(searches, whole, later, report)]
        report.fixed(searches, "tfzoo.load runs it on the host, from the network's logits.")


@Pass.define("host_squeeze", Phase.LOWERING, exact=True)
def squeeze_open_axes(draft: Lowered, report: Report) -> None:
    """An IR has a fixed rank, but a Squeeze without axes also drops an open batch that is 1."""
    for name, result in zip(draft.outputs, draft.model.get_results(), strict=True):
        shape = result.get_output_partial_shape(0)
        has_open_axis = shape.rank.is_static and shape.is_dynamic
        if has_open_axis and _ends_in_full_squeeze(draft.frozen.graph.tensor(name)):
            draft.host_steps.insert(0, _on_output(host_steps.SQUEEZE, name, "squeezed", {}))


def _ends_in_full_squeeze(tensor: Tensor) -> bool:
    while tensor.op in _KEEPS_SHAPE:
        arrays = [t for t in tensor.inputs if t.op != "Const" or 1 in t.node.value_shape]
        if len(set(arrays)) != 1:
            return False
        tensor = arrays[0]
    return tensor.op == "Squeeze" and not tensor.node.attr("squeeze_dims")


def _searches(graph: Graph) -> list[Node]:
    """Returns the searches that run once, and on nothing that another search gives."""
    if not (nodes := graph.of_op(_SEARCH)):
        return []
    contexts = Contexts(graph.ancestors(nodes))
    later = graph.descendants(reader for node in nodes for reader in graph.consumers(node))
    return [node for node in nodes if node not in later and not contexts.running(node)]


def _operands(search: Node) -> list[str]:
    return [f"{search.name}/logits", f"{search.name}/lengths"]


def _up_to(searches: Sequence[Node], frozen: FrozenModel) -> FrozenModel:
    """Returns the model that gives what the searches read, and the outputs that need none."""
    after = frozen.graph.descendants(searches)
    outputs = [p for p in frozen.outputs if frozen.graph.tensor(p.tensor).node not in after]
    for search in searches:
        pairs = zip(_operands(search), search.inputs, strict=True)
        outputs += [Port(f"{name}:0", str(tensor.dtype)) for name, tensor in pairs]

    def shortened(whole: Graph) -> Graph:
        graph = whole.copy()
        for search in searches:
            for name, tensor in zip(_operands(search), graph[search.name].inputs, strict=True):
                graph.add("Identity", name, [tensor])
        fed = (graph[port.placeholder] for port in frozen.inputs)
        graph.prune([*fed, *(graph.tensor(port.tensor) for port in outputs)])
        return graph

    cut = replace(frozen, graph=shortened(frozen.graph), reference=shortened(frozen.reference))
    return replace(cut, outputs=outputs, unresized_reference=None)


def _results(search: Node) -> dict[Tensor, list[int]]:
    """Returns each of the search's outputs with its shape."""
    paths = search.attr("top_paths")
    shapes = [*[[-1, 2]] * paths, *[[-1]] * paths, *[[2]] * paths, [-1, paths]]
    return {search.out(port): shape for port, shape in enumerate(shapes)}


def _search(search: Node) -> HostStep:
    options = {
        "width": search.attr("beam_width"),
        "paths": search.attr("top_paths"),
        "merge_repeated": search.attr("merge_repeated", True),
    }
    results = {str(tensor): str(tensor) for tensor in _results(search)}
    return HostStep(host_steps.BEAM_SEARCH, [f"{n}:0" for n in _operands(search)], results, options)


def _after(
    searches: Sequence[Node], whole: FrozenModel, outputs: list[str], report: Report
) -> list[HostStep]:
    """Returns the step for what follows the searches, which usually makes their texts dense."""
    found = {str(t): shape for search in searches for t, shape in _results(search).items()}
    if not (computed := [name for name in outputs if name not in found]):
        return []
    graph = whole.graph.copy()
    inputs = [p if p.shape is not None else replace(p, shape=p.device_shape) for p in whole.inputs]
    for name, shape in found.items():
        tensor = graph.tensor(name)
        fed = graph.placeholder(f"{tensor.node.name}/port_{tensor.port}", tensor.dtype, shape)
        graph.redirect(tensor, fed)
        inputs.append(Input(name, str(tensor.dtype), shape, placeholder=fed.node.name))
    graph.prune(map(graph.tensor, computed))
    inputs = [port for port in inputs if port.placeholder in graph]
    model = to_openvino(graph, inputs, computed, report)
    return [HostStep(model, [port.tensor for port in inputs], {n: n for n in computed}, {})]
