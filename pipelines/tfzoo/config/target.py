"""The `target` group."""

from dataclasses import dataclass
from typing import Literal


@dataclass
class TargetConfig:
    name: Literal["frozen_pb", "saved_model", "ir", "ir_myriad"] = "frozen_pb"
    variables: bool = False  # saved_model: keep the weights as variables
    compile: bool = True
