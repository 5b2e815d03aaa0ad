"""The manifest's entries for what replaced a detector's pre- and post-processing."""

from tfzoo.detector import reports
from tfzoo.detector.description import Detector, Round
from tfzoo.detector.reading.heads import Heads
from tfzoo.detector.reading.suppression import Settings
from tfzoo.records.fix import Fix
from tfzoo.targets.openvino.detector.selection import STATIC_CANDIDATES, candidates_per_class
from tfzoo.targets.openvino.options import ImageConfig


def replacements(detector: Detector, form: ImageConfig | None, static: bool) -> list[Fix]:
    """Returns the entries. `form` is how the blob takes its image, where there is a blob."""
    image = reports.preprocessing_fix(detector, _blob_input(form) if form else "")
    return [image, *(_round(each, static) for each in detector.rounds)]


def _round(suppression: Round, static: bool) -> Fix:
    detail = reports.settings_of(suppression)
    if isinstance(suppression.reads, Heads):
        detail += _differences(suppression.reads, suppression.settings, suppression.classes)
    elif static:
        detail += (
            f" Unlike the source, only a class's best {STATIC_CANDIDATES} boxes for each that it "
            "may keep enter suppression. The end of the list may differ."
        )
    else:
        return reports.suppression_fix(suppression)
    return Fix("detection_output", suppression.source_nodes, True, detail)


def _blob_input(form: ImageConfig) -> str:
    state = "as plain pixels" if form.normalise else "already normalised"
    return f" The blob takes it {state}: {form.dtype}, {form.channels.upper()}, {form.layout}."


def _differences(heads: Heads, settings: Settings, classes: int) -> str:
    differences = []
    candidates = candidates_per_class(heads, classes, settings)
    if candidates < len(heads.anchors):
        differences.append(f"only the {candidates} best boxes of each class enter suppression")
    if settings.drop_empty:
        differences.append("a box wholly outside the image takes up a row, which the host drops")
    if settings.per_class < settings.total:
        differences.append(f"so does a class's box beyond its {settings.per_class} best")
    text = f" {len(heads.anchors)} anchors, box coder scales {reports.numbers(heads.scales)}."
    if differences:
        text += f" Unlike the source, {'; '.join(differences)}. The end of the list may differ."
    return text
