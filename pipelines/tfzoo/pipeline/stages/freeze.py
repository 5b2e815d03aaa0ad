"""Put the saved values in place of the variables, and tidy the graph."""

from tfzoo.analysis.parameters import frozen_weights
from tfzoo.errors import malformed_graph_explained
from tfzoo.frozen import FrozenModel
from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.kernels import KERNELS
from tfzoo.passes import order
from tfzoo.passes.work import Work
from tfzoo.ports import Port
from tfzoo.records.metadata import ModelMetadata

# For any other op, TensorFlow is loaded to tell an output's dtype.
_PLAINLY_TYPED = {
    *KERNELS,
    *op_kinds.CONVOLUTIONS,
    *op_kinds.CONTROL_FLOW,
    *op_kinds.FUSED_BATCH_NORMS,
    *op_kinds.named("BiasAdd Softmax Sigmoid Relu Relu6 ArgMax DepthToSpace IdentityN Const"),
}


@malformed_graph_explained()
def freeze(work: Work) -> FrozenModel:
    recorded = {output: output.shape for output in work.outputs}
    order.run(order.ON_FREEZING, work)
    work.graph.prune(work.outputs)
    resized = any(fix.name == "baked_shapes" for fix in work.fixes)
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
        metadata=ModelMetadata(**work.facts),
        variables=variables,
        parameters=parameters,
        unresized_reference=work.baked,
    )


def _port(output: Tensor, shape: list[int] | None) -> Port:
    if output.op in _PLAINLY_TYPED:
        return Port(str(output), str(output.dtype), shape)
    from tfzoo.tf import output_dtype

    return Port(str(output), output_dtype(output), shape)
