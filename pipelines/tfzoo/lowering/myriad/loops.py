"""Converts a model whose recurrent loops are to run on the device.

A small loop is unrolled into its blob. A large one becomes an OpenVINO Loop around one step, which
is compiled by itself and which `tfzoo.load` calls repeatedly.
"""

import json
from dataclasses import asdict

import numpy as np

from tfzoo.graph import Tensor, op_kinds
from tfzoo.graph.openvino import Model, Node, Value, constant, integers, redirect, shape
from tfzoo.graph.shapes import recorded_shape
from tfzoo.lowering.draft import Lowered
from tfzoo.lowering.input_shapes import at_device_shapes, with_one_sample
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.lowering.myriad.window import fixed_window
from tfzoo.lowering.openvino.convert import to_openvino
from tfzoo.lowering.recurrence.frame import loops_with_layers
from tfzoo.lowering.recurrence.lifting import Padding, lift_loops
from tfzoo.lowering.recurrence.record import Recurrence
from tfzoo.lowering.recurrence.unrolling import UNROLLED, unroll
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo.passes.batch import static_branches
from tfzoo_runtime.iterations import Iterations
from tfzoo_runtime.ov import ops, ov
from tfzoo_runtime.ports import Input
from tfzoo_runtime.window import FRAME_COUNT

_ITERATIONS = "tfzoo_iterations"
# The compiler's time grows faster than the layers, and each iteration stores its weights anew.
_MOST_UNROLLED_LAYERS = 2000
_MOST_UNROLLED_WEIGHTS = 16_000_000
_NO_LAYERS = op_kinds.RESHAPES | op_kinds.named("Const Identity Placeholder")
_COUNT_INPUT = Input(f"{FRAME_COUNT}:0", "int32", [1], placeholder=FRAME_COUNT)


@Pass.define("stepped_loops", Phase.LOWERING, exact=True)
def convert(draft: Lowered, report: Report) -> None:
    """Where a backward loop needs it, the model's last input is the number of real frames."""
    choice = MyriadOptions.of(draft.config.target).loops
    if draft.frozen.detector or choice == "host" or not loops_with_layers(draft.graph, draft.ends):
        return
    inputs = with_one_sample(at_device_shapes(draft.inputs), as_last_resort=True)
    window = fixed_window(draft.inputs, inputs)
    padding = Padding(window.frames, _COUNT_INPUT) if window else None
    lifted = lift_loops(draft.graph, inputs, draft.outputs, padding)
    unrolled = _to_unroll(lifted.recurrences, choice)
    for recurrence in unrolled:
        unroll(lifted.graph, recurrence)
    stepped = [each for each in lifted.recurrences if each not in unrolled]

    own_inputs = [*inputs, _COUNT_INPUT] if lifted.skips_padding else inputs
    given = [_as_input(tensor) for each in stepped for tensor in each.outer_outputs]
    taken = [str(tensor) for each in stepped for tensor in each.outer_inputs]
    outer = to_openvino(lifted.graph, [*own_inputs, *given], [*draft.outputs, *taken], report)
    report.fixed(lifted.branches, static_branches.DETAIL, name="static_branches")
    report.fixed((each.name for each in unrolled), UNROLLED, name="unrolled_loops")
    report.fixed((each.name for each in stepped), "One step is called for each iteration.")
    report.fixed(lifted.skips_padding, "Started at the last real frame.", name="window_states")
    for name, reason in lifted.declined.items():
        report.note(f"The loop {name} stays on the host: {reason}.")
    parameters, results = outer.get_parameters(), outer.get_results()
    _close_loops(stepped, parameters[len(own_inputs) :], results[len(draft.outputs) :], report)
    draft.model = ov.Model(results[: len(draft.outputs)], parameters[: len(own_inputs)], "model")
    draft.inputs = inputs


def _to_unroll(recurrences: list[Recurrence], choice: str) -> list[Recurrence]:
    bounded = [each for each in recurrences if each.iterations]
    if choice != "auto":
        return bounded if choice == "unroll" else []
    # Integers are the host's, so each iteration of such a loop would be a blob of its own.
    plain = [each for each in bounded if all(n.out().dtype != "int32" for n in _layers(each))]
    plain = [each for each in plain if not each.step.of_op("ArgMax")]
    layers = sum((each.iterations or 0) * len(_layers(each)) for each in plain)
    weights = sum(
        (each.iterations or 0) * node.value.size
        for each in plain
        for node in each.step.of_op("Const")
    )
    return plain if layers <= _MOST_UNROLLED_LAYERS and weights <= _MOST_UNROLLED_WEIGHTS else []


def _layers(recurrence: Recurrence) -> list[Node]:
    return [node for node in recurrence.step if node.op not in _NO_LAYERS]


def _as_input(placeholder: Tensor) -> Input:
    sizes = recorded_shape(placeholder)
    return Input(str(placeholder), placeholder.dtype, sizes, placeholder=placeholder.node.name)


def _close_loops(
    recurrences: list[Recurrence], parameters: list[Node], results: list[Node], report: Report
) -> None:
    """Puts a Loop between the outer model's results for a recurrence and its parameters for it."""
    stand_ins, feeds = iter(parameters), iter(results)
    for recurrence in recurrences:
        ports = list(map(_as_input, recurrence.step_inputs))
        step = to_openvino(recurrence.step, ports, list(map(str, recurrence.step_outputs)), report)
        loop = _loop(
            recurrence, step, [next(feeds).input_value(0) for _ in recurrence.outer_inputs]
        )
        for value in loop.outputs():
            redirect(next(stand_ins), value)
    for result in results:  # or they would still count as readers
        result.input(0).replace_source_output(integers(0).output(0))


def _loop(recurrence: Recurrence, step: Model, feeds: list[Value]) -> Node:
    """Returns a Loop whose outputs, and inputs from the third on, are ordered as `Iterations`."""
    always = constant(np.array(True))
    if recurrence.iterations:
        step.add_results([ops.result(always)])
    first_iteration = constant(np.array(True)).output(0) if recurrence.iterations else feeds.pop()
    loop = ops.loop(integers(recurrence.iterations or -1).output(0), first_iteration)
    loop.set_function(step)
    made = [result.output(0) for result in step.get_results()]
    loop.set_special_body_ports([-1, len(made) - 1])
    sliced, states = len(recurrence.sliced), len(recurrence.states)
    following, rows = made[:states], made[states:-1]
    first_state = len(feeds) - states
    for index, (parameter, feed) in enumerate(zip(step.get_parameters(), feeds, strict=True)):
        if index < sliced:
            loop.set_sliced_input(parameter, feed, 0, 1, 1, -1, 0)
        elif index < first_state:
            loop.set_invariant_input(parameter, feed)
        else:
            loop.set_merged_input(parameter, feed, following[index - first_state])
    for value in following:
        loop.get_iter_value(value, -1)
    for value in rows:
        loop.get_concatenated_slices(value, 0, 1, 1, -1, 0)
    loop.validate_and_infer_types()
    loop.set_friendly_name(recurrence.name)
    iterations = Iterations(
        recurrence.iterations, sliced, states, [shape(value)[1:] for value in rows]
    )
    loop.get_rt_info()[_ITERATIONS] = json.dumps(asdict(iterations))
    return loop


def iterations_of(node: Node) -> Iterations | None:
    """Returns how the Loop calls its step, where it is one that `convert` made."""
    info = node.get_rt_info()
    return Iterations(**json.loads(info[_ITERATIONS].astype(str))) if _ITERATIONS in info else None
