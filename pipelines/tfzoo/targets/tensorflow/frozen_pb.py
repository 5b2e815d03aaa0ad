"""Writes one GraphDef, with the source's input and output names."""

from dataclasses import asdict
from pathlib import Path

from tfzoo.display import console
from tfzoo.graph.serialise import constant_as_graph_def, large_constants
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources import limits
from tfzoo.targets.base import Artifact
from tfzoo.targets.tensorflow import old_spellings, releases, shared_weights
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ports import split_name

_FILE = "frozen_model.pb"
_NODE_BYTES = 1024  # ample for a node's name, inputs and attributes


def write(frozen: FrozenModel, wanted: str | None, folder: Path) -> Artifact:
    graph = frozen.graph_with_defaults().copy()
    respelled = old_spellings.apply(graph, wanted)
    graph.prune(graph[name] for name in [*_ports(frozen), *(p.placeholder for p in frozen.inputs)])
    shared_weights.share(graph)
    size = sum(node.value.nbytes for node in graph.of_op("Const"))
    if size + _NODE_BYTES * len(graph) > limits.GRAPH_FILE_BYTES:
        raise TfzooError(
            f"The weights take {console.size(size)}, and a .pb file holds at most 2 GiB. "
            "Use target=saved_model or target=ir."
        )
    from tfzoo.tf import current_graph_def

    large = large_constants(graph)
    graph_def = current_graph_def(graph, large)
    unlisted = [releases.DEEP_SOFTMAX] if old_spellings.deep_softmaxes(graph) else []
    releases.strip_defaults(graph_def)
    needed = releases.needed_by(graph_def, unlisted)
    if wanted is not None:
        releases.require(needed, wanted)
    names = {node.name for node in large}
    for index in reversed(range(len(graph_def.node))):
        if graph_def.node[index].name in names:
            del graph_def.node[index]
    with (folder / _FILE).open("wb") as file:
        for node in large:
            file.writelines(constant_as_graph_def(node))
        file.write(graph_def.SerializeToString(deterministic=True))
    return Artifact(
        {"file": _FILE, "outputs": frozen.output_names},
        frozen.inputs,
        fixes=[respelled] if respelled.nodes else [],
        sections={"compatibility": asdict(needed)},
    )


def _ports(frozen: FrozenModel) -> list[str]:
    return [split_name(port.tensor)[0] for port in (*frozen.outputs, *frozen.inputs)]
