"""Records with a speech model what its graph and its training config tell of its use."""

from dataclasses import replace
from typing import Any

from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.tasks.speech import options, training_config
from tfzoo.tasks.speech.feeding import Ports, measure_stride, speech_ports
from tfzoo.tf import Session
from tfzoo_runtime.errors import TensorFlowError, TfzooError, listing

_KEY = "model.processing_options"


class _NoLogits(Exception):
    """The first output is not that of a CTC model."""


@Pass.define("speech_options", Phase.FREEZING, exact=True)
def describe(draft: Draft, report: Report) -> Draft | None:
    configured = draft.config.processing_options
    given = options.chosen(configured)
    ports = speech_ports(draft.inputs)
    if ports is None or ports.bands < 1:
        return None
    source = _from_config(draft, given, report)
    settings = options.settle(configured, source, ports.bands, ports.lengths is not None)
    if not settings.guessed_kind:  # a guess matters only to recordings, so it is doubted there
        settings.features.require_fit(ports.bands)

    stride, symbols = _measure(draft, ports)
    if stride is not None:
        source["stride"] = stride
    if symbols not in (None, len(settings.alphabet)):
        report.note(
            f"The model has {symbols} symbols, and the alphabet {len(settings.alphabet)}. "
            f"For transcripts, set {_KEY}.alphabet as it was in training."
        )
    return replace(draft, metadata=replace(draft.metadata, source_options=source))


def _from_config(draft: Draft, given: dict[str, Any], report: Report) -> dict[str, Any]:
    """Returns the options of the config that is named, or of those beside, if they agree."""
    files = training_config.config_files(draft.source, given.get("config"))
    try:
        found = [training_config.read_options(file, draft.source, given) for file in files]
    except TfzooError as error:
        if "config" in given:
            raise
        report.note(f"The config beside the checkpoint is not used: {error}")
        return {}
    names = listing(file.name for file in files)
    if any(each != found[0] for each in found):
        report.note(f"The configs {names} differ, so none is used. Choose one with {_KEY}.config.")
        return {}
    if found:
        lacks_symbols = "alphabet" not in found[0] | given
        rest = ", but found no vocabulary: the alphabet is English" if lacks_symbols else ""
        report.note(f"Read the audio features from {names}{rest}.")
    return found[0] if found else {}


def _measure(draft: Draft, ports: Ports) -> tuple[int | None, int | None]:
    """Returns the stride and the number of symbols, if the first output is a CTC model's."""
    name = str(draft.outputs[0])
    shapes: list[tuple[int, ...]] = []

    def logits(feeds: dict[str, Any]) -> Any:
        value = session.run([name], feeds)[name]
        if value.ndim != 3 or not value.size:
            raise _NoLogits
        shapes.append(value.shape)
        return value

    try:
        session = Session(draft.graph.copy(draft.outputs[:1]))
        return measure_stride(ports, logits), shapes[0][-1] - 1
    except (_NoLogits, TensorFlowError):  # verification reports a graph that does not run
        return None, None
