"""Op rules, which replace one op that a back end lacks or gets wrong by others that mean the same.

A rule is one function in a module of `ops/`. It also reaches ops in loops and conditionals.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal, TypeVar

from tfzoo.graph import Graph, Node
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.terms import Rule
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.errors import listing

# A model for "myriad" goes through the rules for "openvino" afterwards.
Backend = Literal["openvino", "myriad", "onnx", "tflite"]
_CONVERTERS: tuple[Backend, ...] = ("openvino", "onnx", "tflite")
_Rewrite = TypeVar("_Rewrite", bound=Rule)
_PACKAGE = "tfzoo.lowering.ops"
_DEFAULT_FIX = "plain_ops"


@dataclass(frozen=True)
class OpRule:
    ops: tuple[str, ...]
    backends: tuple[Backend, ...]
    rewrite: Rule
    fix: str
    detail: str


_RULES: list[OpRule] = []


def rule(
    *ops: str, on: tuple[Backend, ...] = _CONVERTERS, fix: str = _DEFAULT_FIX, detail: str = ""
) -> Callable[[_Rewrite], _Rewrite]:
    """Registers a function as the rule for these ops on these back ends.

    It takes the node and a `Term` for each input. It returns a term for each output, or None to
    leave the node as it is. The manifest lists the nodes under `fix`, with `detail`.
    """

    def register(rewrite: _Rewrite) -> _Rewrite:
        _RULES.append(OpRule(ops, on, rewrite, fix, detail))
        return rewrite

    return register


def rules_for(backend: Backend) -> list[OpRule]:
    _load_rules()
    # The order must not depend on which module happened to be imported first.
    ordered = sorted(_RULES, key=lambda each: each.rewrite.__module__)
    return [each for each in ordered if backend in each.backends]


@cache
def _load_rules() -> None:
    for module in pkgutil.iter_modules(import_module(_PACKAGE).__path__):
        import_module(f"{_PACKAGE}.{module.name}")


def decompose(backend: Backend) -> Pass:
    """Returns the pass that applies the back end's rules."""

    def rewrite(draft: GraphDraft, report: Report) -> None:
        for (fix, detail), ops in _apply(draft.graph, rules_for(backend)).items():
            plain = f"Written with plain ops: {listing(sorted(set(ops.values())))}."
            report.fixed(ops, detail or plain, name=fix)

    return Pass(_DEFAULT_FIX, Phase.LOWERING, True, rewrite)


def _apply(graph: Graph, rules: list[OpRule]) -> dict[tuple[str, str], dict[Node, str]]:
    """Returns, for each fix and its detail, the nodes that were replaced and their former ops.

    What a rule adds goes through the other rules, but never through one that led to it.
    """
    replaced: dict[tuple[str, str], dict[Node, str]] = {}
    pending: list[tuple[list[Node], list[OpRule]]] = [(list(graph), rules)]
    for nodes, allowed in pending:  # it grows
        present = {node.op for node in nodes}
        for each in (each for each in allowed if not present.isdisjoint(each.ops)):
            ops, size = {node: node.op for node in nodes if node.op in each.ops}, len(graph)
            if done := apply_rules(graph, dict.fromkeys(each.ops, each.rewrite), ops):
                replaced.setdefault((each.fix, each.detail), {}).update({n: ops[n] for n in done})
                pending.append((list(graph)[size:], [one for one in allowed if one is not each]))
    return replaced
