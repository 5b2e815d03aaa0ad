"""Reads the graph, and opens the checkpoint. Tensors are read later, and only those needed."""

from tfzoo.config.model import ModelConfig
from tfzoo.errors import TfzooError
from tfzoo.graph.serialise import from_graph_def
from tfzoo.graph.validation import validate
from tfzoo.graph.variables import Variables
from tfzoo.passes.base import Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.draft import Draft
from tfzoo.passes.order import passes_of
from tfzoo.sources.checkpoint.graph_file import read_meta_graph
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.checkpoint.weights import open_weights


def restore(source: Source, model: ModelConfig) -> Conversion:
    if source.graph is None:
        open_weights(source.weights or "", has_graph=False)
        raise TfzooError(
            f"{source.weights} has weights but no graph: no .meta file is beside it. Put one "
            "there, or name a .meta, .pb or .pbtxt file of the same model in model.graph."
        )
    meta = read_meta_graph(source.graph)
    graph = from_graph_def(meta.graph_def)
    validate(graph)
    weights = None if source.weights is None else open_weights(source.weights)
    variables = Variables(graph, meta, weights, model)
    conversion = Conversion(Draft(graph, source, meta, variables, model))
    conversion.run(passes_of(Phase.READING))
    return conversion
