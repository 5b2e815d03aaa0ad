"""Scores the tensors that a run with no config chooses, on the checkpoints in census.jsonl.

Each line of that list names a graph file in a public repository, and the outputs that the
repository's own inference code fetches (model-labelled; "a|b" are copies with the same weights).
Only the graph is read, and nothing is converted.
"""

import argparse
import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from tfzoo.analysis.choice import settle_outputs
from tfzoo.analysis.endpoints import Reason
from tfzoo.analysis.survey import Survey
from tfzoo.config.model import ModelConfig
from tfzoo.graph import Graph, Tensor, op_kinds
from tfzoo.graph.match import skip
from tfzoo.passes.draft import Draft
from tfzoo.pipeline.stages.restore import restore
from tfzoo.sources.checkpoint.locate import Source
from tfzoo_runtime.errors import TfzooError, listing

RIGHT, DOUBTED, STOPPED, FLAGGED, SILENT = VERDICTS = (
    "right",
    "right, with a doubt",
    "stopped",
    "wrong, with a doubt",
    "wrong in silence",
)
# Logits stand for their softmax or class, and any tensor for itself in another shape.
SAME_ANSWER = op_kinds.IDENTITIES | op_kinds.RESHAPES | {"Softmax"}
READ_OFF = SAME_ANSWER | {"ArgMax", "Cast", "OneHot", "Unpack"}


@dataclass(frozen=True)
class Case:
    """A public checkpoint, and what its authors fetch from it."""

    repo: str
    commit: str
    graph: str
    part: str
    outputs: list[str]
    evidence: str
    inputs: list[str] = field(default_factory=list)  # only where the graph has no placeholder


def score(case: Case, graph_file: Path) -> tuple[str, str]:
    """Returns the verdict on the choice for this case, and what was chosen."""
    conversion = restore(Source(graph_file, None, graph_file.parent, case.repo), ModelConfig())
    try:
        conversion.run([settle_outputs])
    except TfzooError as error:
        return STOPPED, str(error).splitlines()[0]
    chosen = listing(conversion.draft.outputs, 6)
    if is_right(case, conversion.draft):
        return DOUBTED if conversion.journal.doubts else RIGHT, chosen
    return FLAGGED if conversion.journal.doubts else SILENT, chosen


def is_right(case: Case, draft: Draft) -> bool:
    """Returns whether the choice gives the authors' outputs, and has no other input."""
    graph = draft.graph
    found = []
    for names in case.outputs:
        copies = [graph.tensor(name) for name in names.split("|")]
        given = [copy for copy in copies if any(gives(output, copy) for output in draft.outputs)]
        if not given:
            return False
        found.append(given[0])
    cuts = {graph.tensor(port.tensor) for port in draft.wanted_inputs}
    if cuts != {graph.tensor(name) for name in case.inputs}:
        return False
    ends = Survey(draft).ends
    # An autoencoder's code is given on purpose, beside its result.
    results = [output for output in draft.outputs if Reason.CODE not in ends.get(output, ())]
    if has_hidden_layer(graph, results, found):
        return False
    return needed_inputs(graph, list(draft.outputs)) <= needed_inputs(graph, found)


def has_hidden_layer(graph: Graph, outputs: list[Tensor], wanted: list[Tensor]) -> bool:
    """Returns whether an output that the authors do not fetch feeds a layer of their model."""
    layer_ops = op_kinds.CONVOLUTIONS | op_kinds.MATRIX_PRODUCTS
    layers = [node for node in graph.ancestors(wanted, controls=False) if node.op in layer_ops]
    hidden = set(graph.ancestors((t for layer in layers for t in layer.inputs), controls=False))
    return any(output.node in hidden and output not in wanted for output in outputs)


def gives(output: Tensor, wanted: Tensor) -> bool:
    source = skip(output, SAME_ANSWER)
    return output == wanted or source == skip(wanted, READ_OFF)


def needed_inputs(graph: Graph, outputs: list[Tensor]) -> set[Tensor]:
    path = graph.ancestors(outputs, controls=False, stop=lambda node: node.op in op_kinds.SOURCES)
    computed = [node for node in path if node.op not in op_kinds.SOURCES]
    return {tensor for node in computed for tensor in node.inputs if tensor.op in op_kinds.SOURCES}


def check_out(case: Case, clones: Path, folder: Path) -> Path:
    clone = clones / case.repo.replace("/", "+")
    command = ["git", "-C", str(clone), "show", f"{case.commit}:{case.graph}"]
    graph_file = folder / Path(case.graph).name
    graph_file.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return graph_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="holds a clone of each repository, as OWNER+NAME")
    parser.add_argument("--list", type=Path, default=Path(__file__).with_suffix(".jsonl"))
    parser.add_argument("--part", help="score only this part: development or held_out")
    parser.add_argument("--all", action="store_true", help="also list the cases that are right")
    arguments = parser.parse_args()

    lines = arguments.list.read_text(encoding="utf-8").splitlines()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in (Case(**json.loads(line)) for line in lines):
        if arguments.part not in (None, case.part):
            continue
        with tempfile.TemporaryDirectory() as folder:
            verdict, chosen = score(case, check_out(case, arguments.clones, Path(folder)))
        counts[case.part][verdict] += 1
        if arguments.all or verdict != RIGHT:
            print(f"{verdict}: {case.repo}: {chosen} (authors: {', '.join(case.outputs)})")

    print(f"\n| Part | Cases | {' | '.join(VERDICTS)} |\n|{'---|' * (len(VERDICTS) + 2)}")
    for part, verdicts in sorted(counts.items()):
        figures = " | ".join(str(verdicts[verdict]) for verdict in VERDICTS)
        print(f"| {part} | {verdicts.total()} | {figures} |")


if __name__ == "__main__":
    main()
