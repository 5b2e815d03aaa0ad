"""A page that draws a graph by scope. It is one file, and loads nothing from elsewhere."""

import html
import json
from collections.abc import Sequence
from pathlib import Path
from string import Template

from tfzoo.analysis.roles import CONSTANT, INPUT, LOSS, TRAINING, shapes_of
from tfzoo.graph import Graph, Node, Tensor, op_kinds
from tfzoo.passes.draft import reads_data
from tfzoo.records.inspection import Inspection

_FILES = Path(__file__).with_name("page")


def draw(
    graph: Graph, role_of: dict[Node, str], outputs: Sequence[Tensor], found: Inspection
) -> str:
    """Returns the page's HTML."""
    ends = {output.node for output in outputs}
    flags = {graph.tensor(flag.tensor).node for flag in found.flags}
    role_of = role_of | dict.fromkeys(flags, CONSTANT)  # as they are pinned
    forward = [node for node in graph if role_of[node] not in (CONSTANT, TRAINING) or node in ends]
    ordered = graph.ancestors(forward, controls=False, stop=reads_data)
    members = set(forward)
    drawn = [node for node in ordered if node in members]
    shapes = shapes_of(graph, [node.out() for node in drawn])
    drawn += [node for node in graph if role_of[node] == TRAINING and node not in members]
    number = {node: index for index, node in enumerate(drawn)}

    def parents(node: Node) -> list[int]:
        if role_of[node] == INPUT:
            return []
        sources = [t.node for t in node.inputs if t.node in number]
        if role_of[node] == TRAINING:  # it reads nearly everything, which would hide the model
            sources = [source for source in sources if role_of[source] in (LOSS, TRAINING)]
        return sorted({number[s] for s in sources if s.op not in op_kinds.BACK_EDGES})

    nodes = [
        {
            "name": node.name,
            "op": node.op,
            "role": "output" if node in ends else role_of[node],
            "shape": shapes.get(node.out()),
            "parents": parents(node),
        }
        for node in drawn
    ]
    page = Template((_FILES / "page.html").read_text(encoding="utf-8"))
    return page.substitute(
        title=html.escape(Path(found.graph or "").name),
        summary=_summary(found, outputs),
        nodes=json.dumps(nodes, separators=(",", ":")).replace("<", "\\u003c"),
        script=(_FILES / "page.js").read_text(encoding="utf-8"),
    )


def _summary(found: Inspection, outputs: Sequence[Tensor]) -> str:
    sections = {
        "Size": [f"{found.parameters:,} parameters, {found.nodes:,} nodes"],
        "Inputs": [port.tensor for port in found.inputs if port.needed],
        "Outputs": [str(output) for output in outputs],
        "Networks": [
            f"{network.name}: {network.reason}"
            for network in found.networks
            if len(found.networks) > 1
        ],
        "Doubts": [str(doubt) for doubt in found.doubts],
    }
    return "".join(
        f"<h2>{title}</h2>" + "".join(f"<p>{html.escape(line)}</p>" for line in lines)
        for title, lines in sections.items()
        if lines
    )
