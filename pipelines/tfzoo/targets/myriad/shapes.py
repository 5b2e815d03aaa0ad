"""Chooses the input shapes of a result for the device, which takes only static ones."""

from dataclasses import replace

from tfzoo.config.schema import Config
from tfzoo.lowering.recurrence.frame import loops_with_layers
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.myriad import loops
from tfzoo.targets.myriad.macs import multiplies
from tfzoo.targets.myriad.options import MyriadOptions
from tfzoo.targets.openvino import source
from tfzoo.targets.openvino.nodes import is_static
from tfzoo_runtime.ports import Input


def build_static(frozen: FrozenModel, config: Config) -> source.Converted:
    """Inputs take their `device_shape`. An open batch becomes 1 where nothing else is static."""
    inputs = [replace(port, shape=port.device_shape or port.shape) for port in frozen.inputs]
    single = list(map(_batch_of_one, inputs))
    if _has_loops_for_device(frozen, config):
        return loops.build(frozen, config, single)
    converted = source.build(frozen, config, inputs, for_device=True)
    heavy = filter(multiplies, converted.model.get_ordered_ops())
    if single != inputs and not any(map(is_static, heavy)):
        return source.build(frozen, config, single, for_device=True)
    return converted


def _has_loops_for_device(frozen: FrozenModel, config: Config) -> bool:
    if frozen.detector or MyriadOptions.of(config.target).loops == "host":
        return False
    graph = frozen.graph
    return bool(loops_with_layers(graph, list(map(graph.tensor, frozen.output_names))))


def _batch_of_one(port: Input) -> Input:
    if not port.shape or port.shape[0] != -1:
        return port
    return replace(port, shape=[1, *port.shape[1:]])


def open_inputs(inputs: list[Input]) -> list[Input]:
    return [port for port in inputs if port.shape is None or -1 in port.shape]
