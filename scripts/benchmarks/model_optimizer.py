"""Model Optimizer 2021.4.2 on the usual freeze, in the environment that tfzoo keeps for it."""

from pathlib import Path

import numpy as np

from scripts.benchmarks.peers import IR, Arrays, Runner, output_nodes, spec_of
from tfzoo.config.schema import Config
from tfzoo.detector.reading.suppression import Settings
from tfzoo.graph.serialise import from_graph_def
from tfzoo.sources.checkpoint.graph_file import read_meta_graph
from tfzoo.targets.model_optimizer import hosts, tool
from tfzoo.targets.myriad.compiler import Compiler
from tfzoo_runtime.openvino import compile_for_cpu
from tfzoo_runtime.ov import ov

_DETECTORS = ("ssd", "faster_rcnn", "mask_rcnn")


def arguments(case: Path, frozen: Path, folder: Path) -> list[str]:
    """With the right transformations file for a detector, and the case's tensors for the rest."""
    spec = spec_of(case)
    options = {
        "input_model": frozen,
        "input_shape": ",".join(str(port["shape"]) for port in spec["inputs"]),
        "data_type": "FP16",
        "output_dir": folder,
        "model_name": Path(IR).stem,
    }
    if spec["family"] in _DETECTORS:
        graph = from_graph_def(read_meta_graph(frozen).graph_def)
        files = tool.transformation_files(spec["family"])
        options["transformations_config"] = tool.choose_transformations(graph, files)
        options["tensorflow_object_detection_api_pipeline_config"] = case / "pipeline.config"
    else:
        options["input"] = ",".join(port["tensor"].removesuffix(":0") for port in spec["inputs"])
        options["output"] = ",".join(output_nodes(case))
    return [f"--{name}={value}" for name, value in options.items()]


def compile_blob(folder: Path) -> None:
    """With the same compiler and settings as tfzoo's blobs."""
    Compiler(Config(cache=str(folder / "cache"))).compile(folder / IR, [], {})


def load(case: Path, folder: Path) -> Runner:
    """Its IR has channels first, and a detector's ends in DetectionOutput."""
    spec, network = spec_of(case), ov.Core().read_model(folder / IR)
    runner, outputs = compile_for_cpu(network), spec["outputs"]

    def given(feeds: Arrays, name: str) -> np.ndarray:
        if name == "image_info":
            return np.array([[*feeds["image_tensor:0"].shape[1:3], 1]])
        value = feeds[f"{name}:0"]
        return np.moveaxis(value, -1, 1) if value.ndim > 3 else value

    def run(feeds: Arrays) -> Arrays:
        made = runner([given(feeds, each.friendly_name) for each in network.get_parameters()])
        if spec["family"] in _DETECTORS:
            rows = next(value.shape[2] for value in made if value.shape[1::2] == (1, 7))
            tables = compile_for_cpu(hosts.after(network, Settings(0, 0, rows, rows), outputs))
            return dict(zip(outputs, tables(made), strict=True))
        return {
            name: np.moveaxis(value, 1, -1) if value.ndim > 3 else value
            for port, value in zip(network.outputs, made, strict=True)
            for name in (outputs if len(outputs) == 1 else port.get_names())
        }

    return run
