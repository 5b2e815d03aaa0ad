"""Which TensorFlow releases load a graph.

`scripts/tensorflow_releases.py` asks each release from 1.5 on for its ops. A feature is an op,
"Op.attribute" or "Op.attribute=value". The release "2" stands for all that 1.15 lacks.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from tfzoo.graph import attributes
from tfzoo.graph.signatures import signature_of
from tfzoo.sources.checkpoint import protos
from tfzoo_runtime.errors import TfzooError, listing

OLDEST = "1.5"
DEEP_SOFTMAX = "Softmax of other than two axes"  # the op is old, but its kernel refused these
_TRAINING_HINTS = ("grad_a", "grad_b", "grad_x", "grad_y")  # they change no result


@dataclass(frozen=True)
class Needs:
    """The manifest's account of the oldest release that loads a graph."""

    summary: str
    oldest_release: str
    newer_features: dict[str, str]  # what 1.5 lacks, with the release that brought it


def order(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")))


def release_of(feature: str) -> str:
    return _releases().get(feature, OLDEST)


@cache
def _releases() -> dict[str, str]:
    added = json.loads((protos.GENERATED / "releases.json").read_text(encoding="utf-8"))
    listed = {feature: release for release, features in added.items() for feature in features}
    return listed | {DEEP_SOFTMAX: "1.11"}


def strip_defaults(graph_def: Any) -> None:
    """Drops each attribute that has its default, as a release from before it would refuse it."""
    for node in _nodes(graph_def):
        signature = signature_of(node.op)
        for name, usual in signature.defaults.items() if signature else ():
            if name in node.attr and (node.attr[name] == usual or name in _TRAINING_HINTS):
                del node.attr[name]


def needed_by(graph_def: Any, unlisted: Iterable[str] = ()) -> Needs:
    """`unlisted` has the features that the nodes alone do not show."""
    used = {*unlisted, *(feature for node in _nodes(graph_def) for feature in _features(node))}
    newer = {each: release_of(each) for each in sorted(used) if release_of(each) != OLDEST}
    oldest = max(newer.values(), key=order, default=OLDEST)
    summary = f"TensorFlow {oldest} and later"
    if newer:
        summary += f", because of {listing(name for name in newer if newer[name] == oldest)}"
    return Needs(summary, oldest, newer)


def require(needs: Needs, release: str) -> None:
    newer = needs.newer_features
    if lacking := [name for name in newer if order(newer[name]) > order(release)]:
        raise TfzooError(
            f"TensorFlow {release} lacks {listing(lacking)}, for which tfzoo knows no older "
            f"form. The graph loads from {needs.oldest_release} on; leave "
            "target.oldest_tensorflow out."
        )


def _nodes(graph_def: Any) -> Iterator[Any]:
    yield from graph_def.node
    for function in graph_def.library.function:
        yield from function.node_def


def _features(node: Any) -> Iterator[str]:
    yield node.op
    for name, attr in node.attr.items():
        yield f"{node.op}.{name}"
        if attr.WhichOneof("value") in ("s", "type"):
            yield f"{node.op}.{name}={attributes.decode(attr)}"
