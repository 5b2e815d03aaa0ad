"""Makes an input of a quantised dtype, such as quint8, take plain integers."""

from dataclasses import replace

from tfzoo.graph import DType
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.draft import Draft


@Pass.define("quantised_inputs", Phase.FREEZING, exact=True)
def take_integers(draft: Draft, report: Report) -> Draft:
    graph, inputs = draft.graph, list(draft.inputs)
    for place, port in enumerate(inputs):
        if not port.dtype.startswith("q"):
            continue
        node, plain = graph[port.placeholder], DType(port.dtype.removeprefix("q"))
        node.set(dtype=plain)
        levels = graph.add("Bitcast", f"{node.name}/levels", [node.out()], type=DType(port.dtype))
        graph.redirect(node.out(), levels)
        graph.set_input(levels.node, 0, node.out())
        inputs[place] = replace(port, dtype=str(plain))
        report.fixed([node], f"takes {plain}, with the same bits")
    return replace(draft, inputs=inputs)
