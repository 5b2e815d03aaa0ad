"""The source graph, as a model that a task can run."""

from dataclasses import replace
from functools import partial

from tfzoo.data.stand_in import StandIn
from tfzoo.passes.frozen import FrozenModel
from tfzoo.tasks import registry as tasks
from tfzoo.tf import Session
from tfzoo_runtime.model import Model


def source_of(result: Model, frozen: FrozenModel) -> Model:
    """Returns the model that verification compares with, under the result's processing options.

    Where the source takes samples of any size it gets them so, as a fixed size costs accuracy too.
    """
    inputs = result.inputs
    if tasks.find(result.processing).source_takes_any_size:
        own_shapes = {port.tensor: port.shape for port in frozen.inputs}
        inputs = [replace(p, shape=own_shapes.get(p.tensor) or p.shape) for p in inputs]
    run = partial(Session(frozen.reference).run, frozen.output_names)
    source = StandIn(frozen, inputs, result.processing, result.processing_options, run)
    source.pixels = result.pixels  # so that both get a picture on one scale
    return source
