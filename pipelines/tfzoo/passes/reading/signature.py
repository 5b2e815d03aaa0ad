"""Keeps the names that the source's serving signature gives its inputs and outputs."""

from dataclasses import replace
from typing import Literal

from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft
from tfzoo_runtime.ports import with_port

_DEFAULT = "serving_default"


@Pass.define("signature_names", Phase.INFERENCE, exact=True)
def record(draft: Draft, report: Report) -> Draft:
    fed, given = {port.tensor for port in draft.inputs}, set(map(str, draft.outputs))
    sides = {
        "inputs": {name: t for name, t in tensors(draft, "inputs").items() if t in fed},
        "outputs": {name: t for name, t in tensors(draft, "outputs").items() if t in given},
    }
    known = draft.metadata.signature
    merged = {side: names | known.get(side, {}) for side, names in sides.items()}
    signature = {side: names for side, names in merged.items() if names}
    return replace(draft, metadata=replace(draft.metadata, signature=signature))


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
