"""The step of a recurrent Loop as a model of its own, with inputs to calibrate it on."""

from dataclasses import dataclass

import numpy as np

from tfzoo.data.spread import spread
from tfzoo.graph.openvino import Model, Node, Value, integers, is_constant, keep_on_host, shape
from tfzoo.lowering.draft import GraphDraft
from tfzoo.lowering.myriad.loops import iterations_of
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.probe import ModelProbe
from tfzoo.passes.base import Pass, Phase, Report
from tfzoo_runtime.iterations import Iterations
from tfzoo_runtime.openvino import compile_for_few_calls
from tfzoo_runtime.ov import ops, ov

Feeds = list[np.ndarray]  # in the order of a model's parameters
_ITERATIONS_MEASURED = 24


@dataclass(frozen=True)
class LoopStep:
    loop: Node
    iterations: Iterations
    model: Model
    runs: list[list[Feeds]]  # for each run of the whole model, some of its iterations
    calls: int  # in the first of those runs

    @property
    def output_names(self) -> list[str]:
        count = len(self.model.get_results())
        return [f"{self.loop.get_friendly_name()}/result_{number}" for number in range(count)]


def loop_feeds(loop: Node, iterations: Iterations) -> list[Value]:
    """Returns the Loop's inputs in the order in which `Iterations` takes them."""
    _, first_iteration, *feeds = loop.input_values()
    return feeds if iterations.count else [*feeds, first_iteration]


def stepped_loops(model: Model) -> dict[Node, Iterations]:
    return {
        node: iterations for node in model.get_ordered_ops() if (iterations := iterations_of(node))
    }


@Pass.define("loop_constants", Phase.LOWERING, exact=True)
def give_constants_a_layer(draft: GraphDraft, report: Report) -> None:
    """Copies a loop's constant inputs through a host layer, since earlier parts must feed it."""
    for loop, iterations in stepped_loops(draft.model).items():
        for target in loop.inputs()[2 if iterations.count else 1 :]:
            if is_constant(value := target.get_source_output()):
                copy = keep_on_host(ops.reshape(value, integers(shape(value)), False))
                copy.set_friendly_name(f"{loop.get_friendly_name()}/start")
                target.replace_source_output(copy.output(0))


def study(model: Model, loops: dict[Node, Iterations], runs: list[Feeds]) -> list[LoopStep]:
    """Runs the model in float32, and returns each loop's step with its iterations' inputs."""
    if not loops:
        return []
    feeds = {loop: loop_feeds(loop, iterations) for loop, iterations in loops.items()}
    wanted = list(dict.fromkeys(value for values in feeds.values() for value in values))
    probe = ModelProbe(model)
    results = probe.run_each(list(map(probe.twin, wanted)), runs)
    arrays = [dict(zip(wanted, each, strict=True)) for each in results]
    return [
        _step(loop, iterations, [[each[value] for value in feeds[loop]] for each in arrays])
        for loop, iterations in loops.items()
    ]


def _step(loop: Node, iterations: Iterations, runs: list[Feeds]) -> LoopStep:
    body = loop.get_function().clone()
    results = body.get_results()[:-1] if iterations.count else body.get_results()
    model = ov.Model(results, body.get_parameters(), "step")
    runner = compile_for_few_calls(model)

    def iterations_taken(feeds: Feeds) -> list[Feeds]:
        seen: list[Feeds] = []

        def watched(inputs: Feeds) -> Feeds:
            seen.append(inputs)
            return runner(inputs)

        iterations.repeat(watched)(feeds)
        return seen or [feeds[:-1]]

    taken = list(map(iterations_taken, runs))
    # A state often grows to the end, so the last iteration is always among them.
    chosen = [[*(t[n] for n in spread(range(len(t)), _ITERATIONS_MEASURED)), t[-1]] for t in taken]
    return LoopStep(loop, iterations, model, chosen, len(taken[0]))


def split_at(parts: list[Part], loops: set[Node]) -> list[Part]:
    """Returns the parts, with each of these loops as a part by itself."""
    pieces: list[Part] = []
    for part in parts:
        if loops.isdisjoint(part.nodes):
            pieces.append(part)
            continue
        groups: list[list[Node]] = [[]]
        for node in part.nodes:
            if node in loops:
                groups += [[node], []]
            else:
                groups[-1].append(node)
        pieces += [Part(False, nodes) for nodes in groups if nodes]
    return pieces
