"""The parts of a result that NumPy computes, since OpenVINO has no op for them."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfzoo_runtime import beam_search

BEAM_SEARCH = "ctc_beam_search"
WORDS = "words"
DECIMALS = "decimals"
SQUEEZE = "squeeze"


def as_text(word: bytes) -> str:
    """Returns the word as JSON can hold it, whatever its encoding."""
    return word.decode(errors="surrogateescape")


def _words(numbers: np.ndarray, vocabulary: list[str]) -> list[np.ndarray]:
    words = [vocabulary[int(number)].encode(errors="surrogateescape") for number in numbers.flat]
    return [np.array(words, object).reshape(numbers.shape)]


def _decimals(numbers: np.ndarray) -> list[np.ndarray]:
    return [np.array([b"%d" % number for number in numbers.flat], object).reshape(numbers.shape)]


_STEPS: dict[str, Any] = {
    BEAM_SEARCH: beam_search.decode,
    WORDS: _words,
    DECIMALS: _decimals,
    SQUEEZE: lambda array: [array.squeeze()],
}


def run(part: dict[str, Any], inputs: list[np.ndarray]) -> list[np.ndarray]:
    return _STEPS[part["op"]](*inputs, **part["options"])
