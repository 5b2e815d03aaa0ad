"""The manifest's entries for what replaced a detector's pre- and post-processing."""

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.detector import reports
from tfzoo.detector.description import Detector, Round
from tfzoo.detector.openvino.selection import STATIC_CANDIDATES, candidates_per_class
from tfzoo.detector.reading.heads import Heads
from tfzoo.detector.reading.suppression import Settings
from tfzoo.passes.base import Report
from tfzoo_runtime.ports import Input


def report_replacements(
    detector: Detector,
    source_image: Input,
    form: BlobImageConfig | None,
    static: bool,
    report: Report,
) -> None:
    """`form` is how the blob takes its image, where there is a blob."""
    if detector.why_no_heads:
        report.note(
            f"The host selects the boxes, because {detector.why_no_heads}: no blob ends in the "
            "DetectionOutput that DepthAI's detection node reads."
        )
    reports.report_image(detector, source_image, report, _blob_input(form) if form else "")
    for each in detector.rounds:
        _report_round(each, static, report)


def _report_round(suppression: Round, static: bool, report: Report) -> None:
    detail = reports.settings_of(suppression)
    if isinstance(suppression.reads, Heads):
        detail += _differences(suppression.reads, suppression.settings, suppression.classes)
    elif static:
        detail += (
            f" Unlike the source, only a class's best {STATIC_CANDIDATES} boxes for each that it "
            "may keep enter suppression. The end of the list may differ."
        )
    else:
        report.fixed(suppression.source_nodes, detail, name="static_suppression", exact=True)
        return
    report.fixed(suppression.source_nodes, detail)


def _blob_input(form: BlobImageConfig) -> str:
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
