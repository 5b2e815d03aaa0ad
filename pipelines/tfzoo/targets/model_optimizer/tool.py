"""Intel's Model Optimizer 2021.4.2, and the choice of its transformations file."""

import json
import re
import subprocess
from pathlib import Path

from tfzoo.graph import Graph
from tfzoo.targets.toolchain import Toolchain
from tfzoo_runtime.errors import TfzooError

# Without its own list of dependencies it has no telemetry package, and so sends nothing.
TOOLCHAIN = Toolchain(
    "model-optimizer",
    packages=(
        "openvino==2021.4.2",
        "tensorflow-cpu~=2.4.1",
        "networkx~=2.5",
        "defusedxml",
        "requests",
        "setuptools",
        "protobuf<3.21",
    ),
    packages_without_dependencies=("openvino-dev==2021.4.2",),
    self_test="import mo_tf, networkx, tensorflow, openvino.inference_engine",
)
_SECONDS = 3600


def transformation_files(family: str) -> list[Path]:
    """Those for TensorFlow 1."""
    TOOLCHAIN.set_up()
    files = TOOLCHAIN.folder.glob(f"lib/*/site-packages/mo/extensions/front/tf/{family}*support*")
    return [file for file in files if "api_v2" not in file.name]


def choose_transformations(graph: Graph, files: list[Path]) -> Path:
    """Each file names the nodes around a part to replace, as one exporter version named them.

    A name may since have passed to another node, so the right file is the one whose start points
    also cut its end points off from the image.
    """
    fitting = []
    for file in files:
        instances = (entry.get("instances") for entry in json.loads(file.read_text("utf-8")))
        parts = [(i["start_points"], i["end_points"]) for i in instances if isinstance(i, dict)]
        if all(name in graph for starts, ends in parts for name in starts + ends):
            version = [int(number) for number in re.findall(r"\d+", file.stem)]
            fitting.append((sum(_cuts(graph, *part) for part in parts), version, file))
    if not fitting:
        raise TfzooError(
            "None of Model Optimizer's transformation files fits this graph: it finds the parts of "
            "an export by their node names. Leave target.engine out, and tfzoo converts it itself."
        )
    return max(fitting)[-1]


def _cuts(graph: Graph, starts: list[str], ends: list[str]) -> bool:
    inside = graph.ancestors([graph[name] for name in ends], stop=lambda node: node.name in starts)
    return not any(node.op == "Placeholder" for node in inside)


def run(arguments: list[str]) -> None:
    try:
        done = TOOLCHAIN.run(["-m", "mo_tf", "--silent", *arguments], _SECONDS)
    except subprocess.TimeoutExpired as error:
        raise TfzooError(
            f"Model Optimizer did not finish in {_SECONDS} s. Leave target.engine out."
        ) from error
    if done.returncode:
        errors = re.findall(r"\[ ERROR \] +(\S.*)", done.stdout) or [done.stdout.strip()[-400:]]
        raise TfzooError(
            f"Model Optimizer failed: {' '.join(errors[:4])[:800]} "
            "Leave target.engine out, and tfzoo converts the model itself."
        )
