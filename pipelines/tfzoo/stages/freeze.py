"""Put the saved values in place of the variables, and tidy the graph."""

from tfzoo.analysis.parameters import frozen_weights
from tfzoo.errors import malformed_graph_explained
from tfzoo.fixes import order
from tfzoo.fixes.work import Work
from tfzoo.frozen import FrozenModel
from tfzoo.graph import Tensor
from tfzoo.ports import Port


@malformed_graph_explained()
def freeze(work: Work) -> FrozenModel:
    recorded = {output: output.shape for output in work.outputs}
    order.run(order.ON_FREEZING, work)
    work.graph.prune(work.outputs)
    resized = any(fix["name"] == "baked_shapes" for fix in work.fixes)
    outputs = [_port(output, None if resized else recorded.get(output)) for output in work.outputs]
    weights = frozen_weights(work)
    parameters = sum(node.value.size for node in weights)
    variables = {node.name: trainable for node, trainable in weights.items()}
    reference = work.graph.copy()
    order.run(order.TIDYING, work)
    return FrozenModel(
        graph=work.graph,
        reference=reference,
        inputs=work.inputs,
        outputs=outputs,
        fixes=work.fixes,
        notes=work.notes,
        unverified=work.unverified,
        facts=work.facts,
        variables=variables,
        parameters=parameters,
        baked=work.baked,
    )


def _port(output: Tensor, shape: list[int] | None) -> Port:
    return Port(str(output), str(output.dtype), shape)
