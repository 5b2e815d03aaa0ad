"""Keeps spectra in float32."""

from tfzoo.graph.openvino import Node, keep_on_host, kind, producers, variable_inputs
from tfzoo.graph.walk import reachable
from tfzoo.lowering.draft import GraphDraft
from tfzoo.passes.base import Pass, Phase, Report


@Pass.define("spectra_on_host", Phase.LOWERING, exact=True)
def keep_in_float32(draft: GraphDraft, report: Report) -> None:
    """Keeps a device from the way between a Fourier transform and its logarithm.

    A spectrum's range is far wider than FP16's. The way has one product at most, the filter bank.
    """
    products: dict[Node, int] = {}  # on the way to each node from a transform
    for node in draft.model.get_ordered_ops():
        before = [products[v.get_node()] for v in variable_inputs(node) if v.get_node() in products]
        if kind(node) in ("DFT", "RDFT"):
            products[node] = 0
        elif before and kind(node) == "Log":
            for earlier in reachable([node], lambda each: products.keys() & producers(each)):
                keep_on_host(earlier)
        elif before and "Convolution" not in kind(node) and kind(node) != "ShapeOf":
            count = max(before) + (kind(node) == "MatMul")
            if count <= 1:
                products[node] = count
