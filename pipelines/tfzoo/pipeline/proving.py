"""Puts a job's open questions to its labelled data, before any target's work begins."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from tfzoo.checking.accuracy.proof import Values, prove
from tfzoo.config.data import DataConfig
from tfzoo.config.schema import Config
from tfzoo.data.collection import Collection
from tfzoo.data.dataset import Sample
from tfzoo.data.stand_in import StandIn
from tfzoo.passes.frozen import FrozenModel
from tfzoo.pipeline.job import with_values
from tfzoo.records.proof import Findings
from tfzoo.tf import Session
from tfzoo_runtime.errors import TfzooError


def findings_of(data: DataConfig, config: Config, frozen_in: Callable[[Config], Path]) -> Findings:
    """Returns what the data proves. `frozen_in` gives the folder of a config's frozen model."""
    opened = cache(FrozenModel.open)

    @cache
    def session(folder: Path) -> Session:
        return Session(opened(folder).reference)

    def model_with(values: Values) -> StandIn:
        variant = with_values(config, values)
        frozen = opened(folder := frozen_in(variant))
        model = frozen.fitted(variant).model

        def run(feeds: Sample) -> Sample:
            return session(folder).run(frozen.output_names, feeds)

        return StandIn(frozen, frozen.inputs, model.processing, model.processing_options, run)

    raised = opened(frozen_in(config)).doubts
    try:
        collection = Collection(data, model_with({}).processing)
        return prove(collection, model_with, raised, test_presumptions=True)
    except TfzooError:
        # The data may be for a part of the model, or need no scoring. The questions stay open, and
        # the stage that needs the data names its fault.
        return Findings([], [])
