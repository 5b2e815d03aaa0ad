"""The earlier import path of `tfzoo_runtime.openvino`."""

from tfzoo_runtime.openvino import Runner, compile_for_cpu, open_engine, reason_of, run_once

__all__ = ["Runner", "compile_for_cpu", "open_engine", "reason_of", "run_once"]
