"""Read the graph, and open the checkpoint. Tensors are read later, and only those needed."""

from tfzoo.config.model import ModelConfig
from tfzoo.errors import TfzooError, malformed_graph_explained
from tfzoo.graph import op_kinds
from tfzoo.graph.serialise import from_graph_def
from tfzoo.graph.variables import Variables
from tfzoo.passes import order
from tfzoo.passes.work import Work
from tfzoo.sources.checkpoint.graph_file import read_meta_graph
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.checkpoint.weights import open_weights


@malformed_graph_explained()
def restore(source: Source, model: ModelConfig) -> Work:
    if source.graph is None:
        open_weights(source.weights or "", has_graph=False)
        raise TfzooError(
            f"{source.weights} has weights but no graph: no .meta file is beside it. Put one "
            "there, or name a .meta, .pb or .pbtxt file of the same model in model.graph."
        )
    meta = read_meta_graph(source.graph)
    graph = from_graph_def(meta.graph_def)
    graph.ancestors(graph)  # refuses a cycle, which a walk along first inputs would never leave
    weights = None
    if source.weights is not None and graph.of_op(op_kinds.VARIABLES):
        weights = open_weights(source.weights)
    work = Work(graph, meta, source, model, Variables(graph, meta, weights, model))
    order.run(order.ON_READING, work)
    return work
