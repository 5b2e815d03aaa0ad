"""Holds a TFLite result to what the Edge TPU's compiler maps, and to what pycoral feeds."""

import re
from pathlib import Path
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets.presets import edge_tpu_forms
from tfzoo.targets.presets.breaches import Breach, refuse
from tfzoo.targets.presets.byte_inputs import ByteQuantiser
from tfzoo.targets.presets.edge_tpu_rules import EdgeTpuRules
from tfzoo.targets.presets.guides import write_program
from tfzoo.targets.presets.result import Result
from tfzoo.targets.tflite.flatbuffer import Flatbuffer
from tfzoo_runtime.errors import listing


class CoralQuantiser(ByteQuantiser):
    allows_float_layers = False
    gives_bytes = True

    def prepare(self, model: Flatbuffer, full_integer: bool) -> dict[str, Any]:
        edge_tpu_forms.clip_by_range(model)
        return super().prepare(model, full_integer)


QUANTISER = CoralQuantiser


def prepare(frozen: FrozenModel, config: Config, file: Path) -> None:
    """Rewrites the float32 file, and refuses it before the long work if it breaks a rule."""
    file.write_bytes(content := edge_tpu_forms.rewritten(file.read_bytes()))
    _left_to_the_cpu(Flatbuffer(content), frozen, is_quantised=False)


def finish(result: Result) -> list[str]:
    model = Flatbuffer(result.file.read_bytes())
    on_cpu = _left_to_the_cpu(model, result.frozen, is_quantised=True)
    write_program(result, result.head())
    count = len(model.operators)
    note = f"By Coral's published rules, {count - len(on_cpu)} of {count} ops fit the Edge TPU."
    if result.frozen.detector:
        note += " The CPU runs the rest, which decodes and suppresses the boxes."
    elif on_cpu:
        kinds = dict.fromkeys(map(model.kind, on_cpu))
        note += f" The CPU runs the rest, from {_name(model, on_cpu[0], result.frozen)} on: "
        note += f"{listing(kinds)}."
    return [f"{note} Compile the file with edgetpu_compiler, as its README says."]


def _left_to_the_cpu(model: Flatbuffer, frozen: FrozenModel, is_quantised: bool) -> list[Any]:
    """Returns the last ops that the compiler will not map, or raises an error for a broken rule.

    The compiler cuts a model once, so an op past a limit may only follow the last layer. After the
    layers of an SSD, any op may lead up to the detection op.
    """
    rules, is_detector = EdgeTpuRules(model, is_quantised), frozen.detector is not None
    last = rules.after_layers()
    breaches, on_cpu = [], []
    for operator in model.operators:
        obstacle = rules.obstacle(operator)
        broken = obstacle or next(rules.limits(operator), None)
        if broken and not (operator in last and (is_detector or not obstacle)):
            breaches.append(Breach(_name(model, operator, frozen), broken))
        elif broken or any(model.makers.get(each) in on_cpu for each in operator.inputs):
            on_cpu.append(operator)
    if is_quantised and not breaches:
        ends = rules.ends_that_are_no_bytes(with_outputs=not is_detector)
        breaches = [Breach(name, "needs uint8 inputs and outputs") for name in ends]
    refuse("The Edge TPU", breaches)
    return on_cpu


def _name(model: Flatbuffer, operator: Any, frozen: FrozenModel) -> str:
    """The converter names an op after the nodes that it fused, and numbers names that repeat."""
    name = model.name(operator).partition(";")[0].removesuffix(":0")
    bare = re.sub(r"(:0)?(\d|_int8)$", "", name)
    return bare if name not in frozen.graph and bare in frozen.graph else name
