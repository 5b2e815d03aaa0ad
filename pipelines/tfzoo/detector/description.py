"""A detector without loops, in terms that belong to no back end.

A target converts `network` as it would any graph. It builds the preprocessing and each round of
suppression from its own ops, and joins them to the network's tensors, which are given by name.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tfzoo.detector.errors import NotUnderstood
from tfzoo.detector.reading.heads import Heads, read_heads
from tfzoo.detector.reading.network import PlainNetwork, static_network
from tfzoo.detector.reading.preprocessing import Preprocessing
from tfzoo.detector.reading.structure import Structure, one_image, read_structure
from tfzoo.detector.reading.suppression import Settings, Suppression
from tfzoo.graph import Graph
from tfzoo_runtime.detection_outputs import OutputRoles, output_roles
from tfzoo_runtime.ports import Input

_ANY_SIZE = ([-1, -1, -1, 3], [1, -1, -1, 3])


@dataclass(frozen=True)
class Candidates:
    """The network's outputs that hold decoded boxes and their scores."""

    boxes: str  # [1, n, 1 or classes, 4]
    scores: str  # [1, n, classes]
    valid: str | None  # [1]: how many of the n are real, after an earlier round


@dataclass(frozen=True)
class Round:
    """One non-maximum suppression. An SSD has one round, and a Faster R-CNN has two."""

    reads: Candidates | Heads
    settings: Settings
    classes: int
    # The network's inputs that take its results, for those of "boxes", "scores", "classes" and
    # "count" that are used. Each has `settings.total` rows, best first and padded with zeros.
    feeds: dict[str, str]
    source_nodes: list[str]  # the suppression ops that it stands for


@dataclass(frozen=True)
class Detector:
    """What a frozen detector computes, for one image of one size."""

    image: Input  # with the shape that the result takes; open only where any size will do
    preprocessing: Preprocessing
    network: PlainNetwork  # its input `preprocessed` takes the preprocessing's result
    preprocessed: str
    rounds: list[Round]  # in the order in which they run; CenterNet has none
    outputs: dict[str, str]  # the network's tensor for each of the source's outputs
    why_no_heads: str | None  # a clause, where heads were asked for and cannot be given

    @property
    def roles(self) -> OutputRoles | None:
        """Which of `outputs` is which, if they make a whole list of detections."""
        return output_roles(self.outputs)


def describe(
    source: Graph, inputs: Sequence[Input], outputs: list[str], *, with_heads: bool = False
) -> Detector:
    """Returns the description of a frozen detector, or raises NotUnderstood.

    `with_heads` is for a back end whose detection op decodes the boxes itself. The network then
    ends at the heads, where the detector allows that.
    """
    image, size = one_image(inputs)
    structure = read_structure(source, image.placeholder, size, outputs, allow_peaks=True)
    heads, why_no_heads = None, None
    if with_heads:
        try:
            heads = _heads_of(structure)
        except NotUnderstood as reason:
            why_no_heads = str(reason)
    if heads:
        read = [heads.encodings, heads.scores]
    else:
        read = [str(tensor) for each in structure.suppressions for tensor in each.inputs]
    network, names = static_network(structure, list(dict.fromkeys([*outputs, *read])))
    stays_open = structure.preprocessing.takes_any_size and image.shape in _ANY_SIZE
    return Detector(
        image=replace(image, shape=[1, *((-1, -1) if stays_open else size), 3]),
        preprocessing=structure.preprocessing,
        network=network,
        preprocessed=names[structure.preprocessing.result],
        rounds=[_round(structure, each, heads, names) for each in structure.suppressions],
        outputs={output: names[output] for output in outputs},
        why_no_heads=why_no_heads,
    )


def _heads_of(structure: Structure) -> Heads:
    """Returns the heads, if a detection op that decodes and suppresses can follow them."""
    if not structure.suppressions:
        raise NotUnderstood("it finds objects as the peaks of a heat map")
    suppression, *later = structure.suppressions
    if later:
        raise NotUnderstood("it suppresses boxes in two rounds")
    if suppression.settings.soft_sigma:
        raise NotUnderstood("it uses soft suppression")
    return read_heads(structure.tracer, suppression)


def _round(
    structure: Structure, suppression: Suppression, heads: Heads | None, names: dict[str, str]
) -> Round:
    """Returns the suppression with the network's tensors, which `names` has for the source's."""
    reads: Candidates | Heads
    if heads:
        reads = replace(heads, encodings=names[heads.encodings], scores=names[heads.scores])
    else:
        valid = names[str(suppression.valid)] if suppression.valid else None
        reads = Candidates(names[str(suppression.boxes)], names[str(suppression.scores)], valid)
    results = {role: str(tensor) for role, tensor in suppression.results.items()}
    return Round(
        reads,
        suppression.settings,
        classes=structure.tracer.shape(suppression.scores)[2],
        feeds={role: names[tensor] for role, tensor in results.items() if tensor in names},
        source_nodes=suppression.nodes,
    )
