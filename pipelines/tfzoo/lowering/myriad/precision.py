"""Finds the layers whose weights FP16 rounds too coarsely, and stores those more exactly.

One float32 copy of the model takes its weights as inputs, so that a trial of any choice of
rounded layers costs a run and no compiling. A model that rounding does not harm is left alone.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from tfzoo.data.spread import spread
from tfzoo.display import console
from tfzoo.graph.openvino import Model, Value, floats, is_float, kind
from tfzoo.lowering.myriad import support
from tfzoo.lowering.myriad.checkpoints import (
    RANDOM,
    behind,
    compared_outputs,
    error_at,
    into_selection,
)
from tfzoo.lowering.myriad.extract import rounded
from tfzoo.lowering.myriad.partition import Part
from tfzoo.lowering.myriad.probe import ModelProbe
from tfzoo.lowering.myriad.steps import Feeds
from tfzoo.lowering.myriad.weights import Layer, corrected_biases, layers_of, split_in_two
from tfzoo.passes.base import Report

# These are shares of the tolerance. Rounding the activations takes up the rest.
_HARMFUL = 1 / 4
_AIM = 1 / 8
_NEGLIGIBLE = 1 / 32
_MOST_SPLIT = 32  # each does twice the work
_MOST_RUNS = 4
# About three minutes on two cores. Work is counted, so that the clock does not shape a result.
_SEARCH_MACS = 2e13
_FEWEST_TRIALS = 32
_UNSTEADY = {*support.SELECTIONS | RANDOM, "NonMaxSuppression", "NonZero", "TopK"}

_Tied: TypeAlias = list[Layer]  # layers that share their weights, as an unrolled loop's do


def refine(
    model: Model,
    device: list[Part],
    runs: list[Feeds],
    ends: list[Value],
    tolerance: float,
    report: Report,
) -> None:
    """The error is measured on these runs, at the parts' outputs and at these further tensors."""
    if not (layers := layers_of(device)):
        return
    runs = [runs[number] for number in spread(range(len(runs)), _MOST_RUNS)]
    trials = _Trials(model, device, layers, runs, ends)
    plain_error = trials.error(layers)
    # Behind a selection the error may grow unseen, and a corrected bias costs the device nothing.
    if not (_HARMFUL if ends else _AIM) * tolerance < plain_error < math.inf:
        return
    trials.biases = corrected_biases(model, layers, runs)
    if (error := trials.error(layers)) >= plain_error:
        trials.biases, error = {}, plain_error

    by_weights: dict[Value, _Tied] = defaultdict(list)
    for layer in layers:
        by_weights[layer.product.input_value(1)].append(layer)
    split: list[Layer] = []
    # The biases suit these very runs, so they are trusted less where they have much to make up for.
    if error > (_AIM if plain_error > tolerance / 2 else _HARMFUL) * tolerance:
        trial_macs = len(runs) * sum(part.macs for part in device) + 1
        most = max(_SEARCH_MACS / trial_macs, _FEWEST_TRIALS)
        culprits = _culprits(trials, list(by_weights.values()), _NEGLIGIBLE * tolerance, most)
        for _, tied in sorted(culprits, key=lambda pair: -pair[0])[:_MOST_SPLIT]:
            split += tied
            if trials.error(set(layers) - set(split)) <= _AIM * tolerance:
                break

    for layer in split:
        split_in_two(layer)
    corrected = [layer for layer in trials.biases if layer not in split]
    for layer in corrected:
        layer.addition.input(1).replace_source_output(floats(trials.biases[layer]).output(0))
    report.fixed(
        [layer.product.get_friendly_name() for layer in corrected],
        "The bias makes up for the mean error that rounding the weights to FP16 causes.",
        name="fp16_corrected_bias",
    )
    report.fixed(
        [layer.product.get_friendly_name() for layer in split],
        "Each weight is the sum of two FP16 numbers, which doubles the layer's work. "
        f"Plainly rounded, the model's weights put a result off by {plain_error:.1%}.",
        name="fp16_two_parts",
    )


class _Trials:
    def __init__(
        self,
        model: Model,
        device: list[Part],
        layers: list[Layer],
        runs: list[Feeds],
        ends: list[Value],
    ) -> None:
        # A part behind a selection gets what float32 gave it, so that near-ties cannot swap.
        nodes = model.get_ordered_ops()
        selected = behind(_UNSTEADY, nodes)
        inputs = dict.fromkeys(value for part in device for value in part.inputs)
        held = [value for value in inputs if is_float(value) and value.get_node() in selected]
        unsteady = behind(_UNSTEADY, nodes, frozenset(held))
        wanted = [v for part in device for v in (*compared_outputs(part), *into_selection(part))]
        # A softmax that these runs saturate would hide what other inputs show.
        wanted += [n.input_value(0) for part in device for n in part.nodes if kind(n) == "Softmax"]
        self._compared = [v for v in dict.fromkeys(wanted + ends) if v.get_node() not in unsteady]
        self._layers, self._biased = layers, [layer for layer in layers if layer.addition]
        self._cases: list[tuple[Feeds, list[np.ndarray]]] = []
        self.count = 0
        self.biases: dict[Layer, np.ndarray] = {}  # these replace a rounded layer's own
        if not self._compared:
            return

        probe = ModelProbe(model)
        results = probe.run_each(list(map(probe.twin, held + self._compared)), runs)
        for feeds, arrays in zip(runs, results, strict=True):
            self._cases.append((feeds + arrays[: len(held)], arrays[len(held) :]))
        probe = ModelProbe(model)
        for value in held:
            probe.open(value)
        for node in [each.product for each in layers] + [each.addition for each in self._biased]:
            probe.open(node.input_value(1), node)
        self._run = probe.runner(list(map(probe.twin, self._compared)))

    def error(self, in_fp16: Iterable[Layer]) -> float:
        """Returns the error that rounding these layers' weights and biases causes."""
        chosen = set(in_fp16)
        self.count += 1
        weights = [_half(each.weights) if each in chosen else each.weights for each in self._layers]
        biases = [
            _half(self.biases.get(each, each.bias)) if each in chosen else each.bias
            for each in self._biased
        ]
        errors = (
            error_at(*each)
            for feeds, exact in self._cases
            for each in zip(self._compared, exact, self._run(feeds + weights + biases), strict=True)
        )
        with console.step(f"FP16 weights, trial {self.count}"):
            return max(errors, default=0.0)


def _half(values: np.ndarray) -> np.ndarray:
    return rounded(values).astype(np.float32)


def _culprits(
    trials: _Trials, suspects: list[_Tied], least: float, most_trials: float
) -> list[tuple[float, _Tied]]:
    """Returns the weights that alone cause more than the least error, each with that error.

    The worst group is halved first, so a search that runs out of trials has the worst weights.
    """

    def tried(group: list[_Tied]) -> tuple[float, list[_Tied]]:
        return trials.error(layer for tied in group for layer in tied), group

    groups, last = [tried(suspects)], trials.count + most_trials
    while trials.count < last:
        wide = [n for n, (error, group) in enumerate(groups) if error > least and len(group) > 1]
        if not wide:
            break
        worst = max(wide, key=lambda number: groups[number][0])
        group = groups[worst][1]
        groups[worst : worst + 1] = tried(group[: len(group) // 2]), tried(group[len(group) // 2 :])
    return [(error, group[0]) for error, group in groups if error > least and len(group) == 1]
