"""Finds the output that a task decodes, where a model has several."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.ports import with_port

if TYPE_CHECKING:
    from tfzoo_runtime.model import Description


def chosen_output(
    model: Description, outputs: Arrays, fits: Callable[[np.ndarray], bool], content: str
) -> tuple[np.ndarray, bool]:
    """Returns the output that the option `output` names, or else the one that fits, and whether
    it holds logits.

    Scores win over the class that is picked from them, and probabilities over other scores.
    """
    named = model.processing_options.get("output")
    fitting = {
        name: value
        for name, value in outputs.items()
        if value.dtype.kind in "fiub" and fits(value) and name == with_port(named or name)
    }
    if not fitting:
        shapes = listing(f"{name} {list(value.shape)}" for name, value in outputs.items())
        raise TfzooError(
            f"The model gives {shapes}, and {named or 'none of that'} holds{' no' * bool(named)} "
            f"{content}. Choose another model.task, or other model.outputs."
        )
    # The values decide only where the graph did not, as in a result of an earlier release.
    logits = {name: _look_like_logits(value) for name, value in fitting.items()}
    logits.update(model.facts.get("logits", {}))
    for is_better in (
        lambda name, value: value.dtype.kind == "f",
        lambda name, value: not logits[name] and _sums_to_one(value),
        lambda name, value: model.facts.get("logits", {}).get(name) is False,
    ):
        fitting = {name: each for name, each in fitting.items() if is_better(name, each)} or fitting
    if len(fitting) > 1:
        raise TfzooError(
            f"Each of {listing(fitting)} could hold {content}. "
            "Name one in model.processing_options.output."
        )
    ((name, value),) = fitting.items()
    return value, logits[name]


def _look_like_logits(scores: np.ndarray) -> bool:
    return bool(scores.min() < 0 or scores.max() > 1.01)  # FP16 may pass 1 by a little


def _sums_to_one(scores: np.ndarray) -> bool:
    sums = np.atleast_1d(scores).sum(axis=-1)
    return np.allclose(sums, 1, atol=0.02)
