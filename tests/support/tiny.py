"""A model so small that a whole job takes a moment, and ways to run the command on it."""

import json
import os
import subprocess
import sys
from pathlib import Path

GRAPH = """
node { name: "x" op: "Placeholder"
  attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "shape" value { shape { dim { size: 1 } dim { size: 4 } } } } }
node { name: "w" op: "Const"
  attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { } float_val: WEIGHT } } } }
node { name: "y" op: "Mul" input: "x" input: "w" attr { key: "T" value { type: DT_FLOAT } } }
versions { producer: 27 }
"""
QUICK = ["verify.enabled=false", "benchmark.enabled=false"]
COMMAND = [sys.executable, str(Path(__file__).parents[2] / "run.py")]

# Makes a worker die, or hang, as it opens a graph whose name says so.
_SABOTAGE = """
import os, signal, sys, time
def hook(event, arguments):
    name = os.path.basename(str(arguments[0])) if event == "open" else ""
    if name == "crash.pbtxt":
        os.kill(os.getpid(), signal.SIGSEGV)
    if name == "killed.pbtxt":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "hangs.pbtxt":
        print("hanging", os.getpid(), flush=True)
        time.sleep(600)
    if name == "deserter.pbtxt":
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(600)
if "tfzoo.pipeline.isolation" in sys.orig_argv:
    sys.addaudithook(hook)
"""


def graph_text(weight=2.0):
    return GRAPH.replace("WEIGHT", str(weight))


def write_graph(file, weight=2.0):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(graph_text(weight))
    return file


def write_model(root, name, weight=2.0):
    """`root/conf/model/NAME.yaml`, whose source is a graph of its own."""
    graph = write_graph(root / "graphs" / name / f"{name}.pbtxt", weight)
    file = root / "conf" / "model" / f"{name}.yaml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"source: {{url: '{graph}'}}\noutputs: [y]\n")
    return file


def sabotage(root):
    """The environment in which the graphs named above do their worst."""
    (root / "site").mkdir(exist_ok=True)
    (root / "site" / "sitecustomize.py").write_text(_SABOTAGE)
    path = [str(root / "site"), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(path)}


def command(root, *words, timeout=600, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, words), f"cache={root / 'cache'}"],
        cwd=root,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )
    assert "Traceback" not in done.stdout + done.stderr
    return done


def manifest_in(folder, name="manifest.json"):
    return json.loads((folder / name).read_text())


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
