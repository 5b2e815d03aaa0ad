"""Tells the TensorFlow ops that only compute from those that do more."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from tfzoo_runtime.compat import cache
from tfzoo_runtime.errors import TfzooError

RANDOM = frozenset(
    {"RandomStandardNormal", "TruncatedNormal", "ParameterizedTruncatedNormal", "RandomGamma"}
    | {"RandomUniform", "RandomUniformInt", "RandomPoisson", "RandomPoissonV2", "Multinomial"}
    | {"RandomShuffle", "RandomCrop", "SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2"}
)
# Stateful ops whose state lives and dies within one run.
_HARMLESS_STATE = re.compile(
    r"TensorArray.*|Stack(Push|Pop|Close)?(V2)?|(Destroy)?TemporaryVariable|Assert|CheckNumerics.*|"
    r"If|While|Case|StatefulPartitionedCall"
)
_OUTSIDE_WORLD = re.compile(
    r"File|Dataset|Iterator|Reader|Rpc|Summary.*Writer|^Write|^Save|^Restore|^Debug|^Print|PyFunc|"
    r"^(ImmutableConst|LoadAndRemapMatrix|GenerateVocabRemapping|MergeV2Checkpoints|Abort|"
    r"RecordInput|FixedUnigramCandidateSampler|RemoteCall|ImportEvent)$|^_?(Host)?(Send|Recv)|"
    r"^Collective|^Nccl|^Xla|TPU"
)


@cache
def touches_outside_world(op: str) -> bool:
    """Returns whether the op can use files or the network, or call Python."""
    return bool(_OUTSIDE_WORLD.search(op))


def has_harmless_state(op: str) -> bool:
    """Returns whether a stateful op leaves nothing behind for a later run to find."""
    return op in RANDOM or bool(_HARMLESS_STATE.fullmatch(op))


def require_harmless_ops(nodes: Iterable[Any], op_definition: Callable[[str], Any]) -> None:
    """Refuses a node that does more than compute, as a graph is a stranger's program."""
    for node in nodes:
        definition = op_definition(node.op)
        stateful = definition is not None and definition.is_stateful
        if touches_outside_world(node.op) or (stateful and not has_harmless_state(node.op)):
            raise TfzooError(
                f"{node.name} ({node.op}) can reach outside the graph or keeps state, so it is not "
                "run. Export the model without it."
            )
