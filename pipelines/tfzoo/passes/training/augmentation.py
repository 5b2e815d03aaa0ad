"""Removes Keras 3's augmentation layers, which its export leaves in their training mode.

Each keeps its seed in a variable, whose reader tells the layer's name scope.
"""

import re

from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.shapes import recorded_shape
from tfzoo.graph.signal import count_layers, history
from tfzoo.passes import answers
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.passes.training import random_places
from tfzoo.records.doubt import Doubt

# The export keeps no classes, so only its default name tells Keras's layer from a user's own.
_KERAS_NAME = re.compile(
    r"(aug_mix|cut_mix|mix_up|rand_augment|solarization|random_(brightness|color_degeneration|"
    r"color_jitter|contrast|elastic_transform|erasing|flip|gaussian_blur|grayscale|hue|invert|"
    r"perspective|posterization|rotation|saturation|sharpness|shear|translation|zoom))(_\d+)*"
)


@Pass.define("augmentation", Phase.INFERENCE, exact=False)
def remove(draft: Draft, report: Report) -> None:
    seeded = (node for node in draft.path() if node.op == "StatelessRandomGetKeyCounter")
    for scope in filter(None, dict.fromkeys(map(_layer_of, seeded))):
        layer = [node for node in draft.path() if node.name.startswith(f"{scope}/")]
        draws = [node for node in layer if node.op in op_kinds.RANDOM]
        if not draws or random_places.is_kept(draft, draws) or not (ends := _ends(draft, layer)):
            continue
        (taken, given), is_known = ends, _KERAS_NAME.fullmatch(scope.rpartition("/")[2])
        if not is_known and count_layers(history(taken)):
            continue
        if not is_known and draft.config.keep_random is None:
            text = (
                f"The layer {scope} changes the input pictures at random. Keras's augmentation "
                "layers do nothing at inference, but one of your own may do more."
            )
            alternatives = random_places.removing_or_keeping(draft, draws)
            report.ask(Doubt.between("augmentation", text, alternatives, answers.OTHER_GRAPH))
        report.fixed([given.node, *draws], "removed")
        if taken.dtype == given.dtype:
            draft.graph.become_identity(given.node, taken)
        else:
            draft.graph.become(given.node, "Cast", [taken], DstT=given.dtype)


def _layer_of(seeded: Node) -> str | None:
    """Returns the scope round this op in which its seed is read from a variable."""
    reads = (node for node in history(seeded.inputs[0]) if node.op == "ReadVariableOp")
    scopes = (node.name.rpartition("/")[0] for node in reads)
    return max((s for s in scopes if seeded.name.startswith(f"{s}/")), key=len, default=None)


def _ends(draft: Draft, layer: list[Node]) -> tuple[Tensor, Tensor] | None:
    """Returns what the layer takes and gives, if it has no weights and keeps a picture's shape."""
    if any(node.op == "ReadVariableOp" and node.out().dtype.is_float for node in layer):
        return None
    inside, path = set(layer), draft.path()
    varying = draft.graph.descendants(node for node in path if node.op in op_kinds.SOURCES)
    taken = {t for node in layer for t in node.inputs if t.node in varying - inside}
    read = [*draft.outputs, *(t for node in path if node not in inside for t in node.inputs)]
    given = {tensor for tensor in read if tensor.node in inside}
    if len(taken) != 1 or len(given) != 1:
        return None
    (before,), (after,) = taken, given
    shape, result = recorded_shape(before), recorded_shape(after)
    if shape is None or result is None or len(shape) != len(result) or len(shape) not in (3, 4):
        return None
    keeps_shape = all(new in (old, -1) for old, new in zip(shape[1:], result[1:], strict=True))
    return (before, after) if keeps_shape and after.port == 0 else None
