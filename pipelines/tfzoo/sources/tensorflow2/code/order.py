"""What passes between a job and the process that runs the user's code."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfzoo.config.model import ModelConfig
from tfzoo.records.doubt import Doubt
from tfzoo.sources.checkpoint.weights import Entry


@dataclass(frozen=True)
class Order:
    file: Path
    function: str
    weights: str
    version: str | None  # of the Keras that saved the weights, where they tell
    major: int  # of the Keras to build with
    config: ModelConfig


@dataclass(frozen=True)
class Built:
    meta: bytes
    entries: dict[str, Entry]
    arrays: dict[str, np.ndarray]
    notes: list[str]
    doubts: list[Doubt]
