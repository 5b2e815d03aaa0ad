"""Keeps the names and the order that the source gives its inputs and outputs."""

from dataclasses import replace
from typing import Literal

from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo.sources.tensorflow2.naming import signed_in_order
from tfzoo_runtime.ports import with_port

_DEFAULT = "serving_default"


@Pass.define("signature_names", Phase.INFERENCE, exact=True)
def record(draft: Draft, report: Report) -> Draft:
    draft = _in_source_order(draft)
    fed, given = {port.tensor for port in draft.inputs}, set(map(str, draft.outputs))
    sides = {
        "inputs": {name: t for name, t in tensors(draft, "inputs").items() if t in fed},
        "outputs": {name: t for name, t in tensors(draft, "outputs").items() if t in given},
    }
    known = draft.metadata.signature
    merged = {side: names | known.get(side, {}) for side, names in sides.items()}
    signature = {side: names for side, names in merged.items() if names}
    return replace(draft, metadata=replace(draft.metadata, signature=signature))


def _in_source_order(draft: Draft) -> Draft:
    """Puts the signed tensors first, in their own order. A user's full list stays as it is."""
    places = {name: place for place, name in enumerate(signed_in_order(draft.meta_graph))}
    inputs, outputs = draft.inputs, draft.outputs
    if len(draft.config.inputs) < len(inputs):
        inputs = sorted(inputs, key=lambda port: places.get(port.tensor, len(places)))
    if not draft.config.outputs:
        outputs = sorted(outputs, key=lambda tensor: places.get(str(tensor), len(places)))
    return replace(draft, inputs=inputs, outputs=outputs)


def tensors(draft: Draft, side: Literal["inputs", "outputs"]) -> dict[str, str]:
    """Returns the tensor of each name. The default signature comes last, and wins."""
    signatures = draft.meta_graph.signature_def
    keys = sorted((key for key in signatures if not key.startswith("__")), reverse=True)
    found: dict[str, str] = {}
    for key in sorted(keys, key=lambda key: key == _DEFAULT):
        for name, info in sorted(getattr(signatures[key], side).items()):
            if info.name:  # a sparse tensor has none
                found.pop(name, None)
                found[name] = with_port(info.name)
    return found
