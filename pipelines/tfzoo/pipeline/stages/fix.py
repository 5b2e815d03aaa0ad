"""Settles the outputs, and turns the training graph into one for inference."""

from tfzoo.passes.base import Phase
from tfzoo.passes.conversion import Conversion
from tfzoo.pipeline.phases import run_phase


def fix(conversion: Conversion) -> Conversion:
    run_phase(conversion, Phase.PREPARING)
    run_phase(conversion, Phase.INFERENCE)
    return conversion
