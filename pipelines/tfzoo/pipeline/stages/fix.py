"""Settles the outputs, and turns the training graph into one for inference."""

from tfzoo.analysis.choice import require_inputs, settle_outputs
from tfzoo.passes.base import Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.passes.order import passes_of
from tfzoo.tasks import registry as tasks


def fix(conversion: Conversion) -> Conversion:
    of_the_task = tasks.for_model(conversion.draft.config).passes()
    conversion.run(each for each in of_the_task if each.phase is not Phase.FREEZING)
    conversion.run([*passes_of(Phase.PREPARING), settle_outputs, *passes_of(Phase.INFERENCE)])
    conversion.run([require_inputs])
    return conversion
