"""Writes one GraphDef, with the source's input and output names."""

from dataclasses import asdict, replace
from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.display import console
from tfzoo.graph.importing import WEIGHT_BYTES
from tfzoo.graph.serialise import constant_as_graph_def, large_constants
from tfzoo.lowering.draft import lower
from tfzoo.lowering.tensorflow import older_ops, releases, shared_weights, static_model
from tfzoo.lowering.tensorflow.options import FrozenGraphOptions
from tfzoo.passes.frozen import FrozenModel
from tfzoo.sources import limits
from tfzoo.targets.base import Artifact
from tfzoo_runtime.errors import TfzooError

_FILE = "frozen_model.pb"
_NODE_BYTES = 1024  # ample for a node's name, inputs and attributes

PASSES = (static_model.fix_sizes, older_ops.use, shared_weights.share)


def write(frozen: FrozenModel, config: Config, folder: Path) -> Artifact:
    lowering = lower(PASSES, replace(frozen, graph=frozen.graph_with_defaults()), config)
    graph, wanted = lowering.draft.graph, FrozenGraphOptions.of(config.target).oldest_release
    size = sum(node.value.nbytes for node in graph.of_op("Const"))
    if size + _NODE_BYTES * len(graph) > limits.GRAPH_FILE_BYTES:
        raise TfzooError(
            f"The weights take {console.size(size)}, and a .pb file holds at most 2 GiB. "
            "Use target=saved_model, which holds the same graph at any size."
        )
    from tfzoo.tf import current_graph_def

    large = large_constants(graph, WEIGHT_BYTES)
    graph_def = current_graph_def(graph, large)
    unlisted = [releases.DEEP_SOFTMAX] if older_ops.deep_softmaxes(graph) else []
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
    runtime = {"file": _FILE, "outputs": frozen.output_names}
    return Artifact.of(lowering, runtime, sections={"compatibility": asdict(needed)})
