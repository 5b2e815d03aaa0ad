"""Leaves the end of a model to `tfzoo.load`, where OpenVINO lacks it: beam search, and strings.

The target's own writer gets the model up to there. The rest is appended to its chain of parts.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tfzoo.graph import Graph, Node, Tensor, op_kinds, shape_attr
from tfzoo.graph.contexts import Contexts
from tfzoo.graph.trial import ELEMENTWISE
from tfzoo.passes.frozen import FrozenModel
from tfzoo.records.fix import Fix
from tfzoo.targets.base import Artifact
from tfzoo.targets.openvino import refusals, source, text_outputs
from tfzoo.targets.openvino.convert import to_openvino
from tfzoo.targets.openvino.nodes import Model
from tfzoo_runtime import host_steps
from tfzoo_runtime.ports import Input, Port

_SEARCH = "CTCBeamSearchDecoder"
_KEEPS_SHAPE = ELEMENTWISE | op_kinds.IDENTITIES | {"Softmax", "LogSoftmax", "Sigmoid", "Tanh"}
_FILE = "after_search.xml"


def write_around(
    write: Callable[[FrozenModel], Artifact],
    frozen: FrozenModel,
    folder: Path,
    for_host: Callable[[Model], None] = lambda model: None,
) -> Artifact:
    """`for_host` adapts the IR that follows a search to the release that will run it."""
    if text_outputs.computes_text(frozen):
        return _with_texts(lambda model: write_around(write, model, folder, for_host), frozen)
    if searches := _searches(frozen.graph):
        artifact = write(_up_to(searches, frozen))
        for search in searches:
            _append_search(artifact, search)
        _append_rest(artifact, frozen, searches, folder / _FILE, for_host)
        detail = "tfzoo.load runs it on the host, from the network's logits."
        artifact.fixes.append(Fix.exact("host_beam_search", [n.name for n in searches], detail))
        return artifact
    artifact = write(frozen)
    if any(fix.name == "openvino_squeeze" for fix in artifact.fixes):
        _append_squeezes(artifact, frozen)
    return artifact


def _append_squeezes(artifact: Artifact, frozen: FrozenModel) -> None:
    """An IR has a fixed rank, but a Squeeze without axes also drops an open batch that is 1."""
    values = artifact.runtime["outputs"]
    for name in frozen.output_names:
        if _ends_in_full_squeeze(frozen.graph.tensor(name)):
            _append_step(artifact, host_steps.SQUEEZE, [values[name]], [f"{name}/squeezed"])
            values[name] = f"{name}/squeezed"


def _ends_in_full_squeeze(tensor: Tensor) -> bool:
    while tensor.op in _KEEPS_SHAPE:
        arrays = [t for t in tensor.inputs if t.op != "Const" or t.node.value_shape]
        if len(set(arrays)) != 1:
            return False
        tensor = arrays[0]
    return tensor.op == "Squeeze" and not tensor.node.attr("squeeze_dims")


def _append_step(
    artifact: Artifact, op: str, inputs: list[str], outputs: list[str], **options: Any
) -> None:
    step = {"op": op, "place": "host", "inputs": inputs, "outputs": outputs, "options": options}
    artifact.runtime["parts"].append(step)


def _with_texts(write: Callable[[FrozenModel], Artifact], frozen: FrozenModel) -> Artifact:
    graph = frozen.graph.copy()
    outputs = list(map(graph.tensor, frozen.output_names))
    if obstacles := text_outputs.obstacles(graph, outputs):
        raise refusals.of_nodes(graph, outputs, [node.name for node in obstacles])
    numbered = text_outputs.number(graph, outputs)
    ports = [replace(p, dtype=str(t.dtype)) for p, t in zip(frozen.outputs, outputs, strict=True)]
    artifact = write(replace(frozen, graph=graph, outputs=ports))
    values, texts = artifact.runtime["outputs"], [*numbered.words, *numbered.decimals]
    for tensor in texts:
        numbers, spelled = values[str(tensor)], f"{tensor}/text"
        if tensor in numbered.decimals:
            _append_step(artifact, host_steps.DECIMALS, [numbers], [spelled])
        else:
            words = list(map(host_steps.spelled, numbered.vocabulary))
            _append_step(artifact, host_steps.WORDS, [numbers], [spelled], vocabulary=words)
        values[str(tensor)] = spelled
    detail = "The IR gives numbers, which tfzoo.load turns into the source's strings."
    if texts:
        artifact.fixes.append(Fix.exact("host_strings", [t.node.name for t in texts], detail))
    return artifact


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
                graph.add("Identity", name, [tensor], T=tensor.dtype)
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


def _append_search(artifact: Artifact, search: Node) -> None:
    _append_step(
        artifact,
        host_steps.BEAM_SEARCH,
        [artifact.runtime["outputs"].pop(f"{name}:0") for name in _operands(search)],
        list(map(str, _results(search))),
        width=search.attr("beam_width"),
        paths=search.attr("top_paths"),
        merge_repeated=search.attr("merge_repeated", True),
    )


def _append_rest(
    artifact: Artifact,
    frozen: FrozenModel,
    searches: Sequence[Node],
    xml: Path,
    for_host: Callable[[Model], None],
) -> None:
    """Appends the IR of what follows the searches, which usually makes their texts dense."""
    runtime, graph = artifact.runtime, frozen.graph.copy()
    found = {str(t): shape for search in searches for t, shape in _results(search).items()}
    missing = [name for name in frozen.output_names if name not in runtime["outputs"]]
    runtime["outputs"].update({name: name for name in missing})
    if not (computed := [name for name in missing if name not in found]):
        return
    inputs = list(artifact.inputs)
    for name, shape in found.items():
        tensor = graph.tensor(name)
        attrs = {"dtype": tensor.dtype, "shape": shape_attr(shape)}
        fed = graph.add("Placeholder", f"{tensor.node.name}/port_{tensor.port}", **attrs)
        graph.redirect(tensor, fed)
        inputs.append(Input(name, str(tensor.dtype), shape, placeholder=fed.node.name))
    graph.prune(map(graph.tensor, computed))
    inputs = [port for port in inputs if port.placeholder in graph]
    model = to_openvino(graph, inputs, computed, artifact.fixes)
    for_host(model)
    source.save(model, xml)
    names = [runtime["inputs"].get(port.tensor, port.tensor) for port in inputs]
    part = {"model": xml.name, "place": "host", "inputs": names, "outputs": computed}
    runtime["parts"].append(part)
