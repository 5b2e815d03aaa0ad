"""Settles the outputs, and turns the training graph into one for inference."""

from tfzoo.analysis.choice import settle_outputs
from tfzoo.passes.base import Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.order import passes_of
from tfzoo.tasks import registry as tasks


def fix(conversion: Conversion) -> Conversion:
    conversion.run(tasks.for_model(conversion.draft.config).passes())
    conversion.run([*passes_of(Phase.PREPARING), settle_outputs, *passes_of(Phase.INFERENCE)])
    return conversion
