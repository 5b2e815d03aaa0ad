"""Finds the output that a task decodes, where a model has several."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tfzoo_runtime.chain import Arrays
from tfzoo_runtime.errors import TfzooError, listing
from tfzoo_runtime.ports import with_port

if TYPE_CHECKING:
    from tfzoo_runtime.model import Model


def chosen_output(
    model: Model, outputs: Arrays, fits: Callable[[np.ndarray], bool], content: str
) -> np.ndarray:
    """Returns the output that the option `output` names, or else the one that fits.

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
    for is_better in (lambda value: value.dtype.kind == "f", _sums_to_one):
        fitting = {name: value for name, value in fitting.items() if is_better(value)} or fitting
    if len(fitting) > 1:
        raise TfzooError(
            f"Each of {listing(fitting)} could hold {content}. "
            "Name one in model.processing_options.output."
        )
    return next(iter(fitting.values()))


def are_logits(scores: np.ndarray) -> bool:
    return bool(scores.min() < 0 or scores.max() > 1.01)  # FP16 may pass 1 by a little


def _sums_to_one(scores: np.ndarray) -> bool:
    sums = np.atleast_1d(scores).sum(axis=-1)
    return not are_logits(scores) and np.allclose(sums, 1, atol=0.02)
