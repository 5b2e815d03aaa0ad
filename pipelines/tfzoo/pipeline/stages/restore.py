"""Reads the graph, and opens the checkpoint. Tensors are read later, and only those needed."""

from tfzoo.config.model import ModelConfig
from tfzoo.graph.serialise import from_graph_def
from tfzoo.graph.validation import validate
from tfzoo.graph.variables import Variables
from tfzoo.passes.base import Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.draft import Draft
from tfzoo.passes.journal import Journal, Note
from tfzoo.pipeline.phases import run_phase
from tfzoo.sources.checkpoint.locate import Source
from tfzoo.sources.reading import read


def restore(source: Source, model: ModelConfig) -> Conversion:
    contents = read(source, model)
    graph = from_graph_def(contents.meta.graph_def)
    validate(graph)
    variables = Variables(graph, contents.meta, contents.weights, model)
    journal = Journal(
        notes=[Note(text) for text in contents.notes],
        doubts=list(contents.doubts),
        unverified=list(contents.unverified),
        own_loader=contents.own_loader,
    )
    conversion = Conversion(Draft(graph, source, contents.meta, variables, model), journal)
    run_phase(conversion, Phase.READING)
    return conversion
