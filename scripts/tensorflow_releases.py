"""Writes the table of what each TensorFlow release from 1.6 on added to the ops.

Run `python scripts/tensorflow_releases.py PYTHON36` on x86-64 Linux, where PYTHON36 is a
Python 3.6 with pip 19 or later. It downloads each release's wheel, and asks its library for
the ops.
"""

import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import op_def_pb2

from tfzoo.graph.op_kinds import touches_outside_world

TABLE = Path(__file__).parents[1] / "pipelines/tfzoo/sources/checkpoint/generated/releases.json"
VERSIONS = [f"1.{minor}" for minor in range(5, 16)]
# Calling the C library spares each release its Python dependencies.
PRINT_OPS = """
import ctypes, sys
class Buffer(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("length", ctypes.c_size_t)]
library = ctypes.CDLL(sys.argv[1])
library.TF_GetAllOpList.restype = ctypes.POINTER(Buffer)
ops = library.TF_GetAllOpList().contents
sys.stdout.buffer.write(ctypes.string_at(ops.data, ops.length))
"""


def ops_of(version: str, python: str) -> list[Any]:
    with tempfile.TemporaryDirectory() as scratch:
        download = ["download", "-q", "--no-deps", "-d", scratch, f"tensorflow=={version}.*"]
        subprocess.run([python, "-m", "pip", *download], check=True)
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            libraries = ("libtensorflow_framework.so", "_pywrap_tensorflow_internal.so")
            wanted = [name for name in wheel.namelist() if any(each in name for each in libraries)]
            wheel.extractall(scratch, wanted)
        library = next(Path(scratch).rglob(libraries[1]))
        listed = subprocess.check_output([python, "-c", PRINT_OPS, library])
    return list(op_def_pb2.OpList.FromString(listed).op)


def features(op: Any, dtypes: set[int]) -> set[str]:
    """Returns the op's name, "Op.attribute", and "Op.attribute=value" for each allowed value."""
    found = {op.name}
    for attribute in op.attr:
        name, allowed = f"{op.name}.{attribute.name}", attribute.allowed_values.list
        found.add(name)
        found |= {f"{name}={text.decode()}" for text in allowed.s}
        if attribute.type == "type":
            found |= {f"{name}={tf.as_dtype(n).name}" for n in dtypes & set(allowed.type or dtypes)}
    return found


def table(releases: dict[str, list[Any]]) -> dict[str, list[str]]:
    usual = [
        "float16",
        "float32",
        "float64",
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "bool",
        "string",
        "complex64",
    ]
    dtypes = {tf.as_dtype(name).as_datatype_enum for name in usual}
    today = {op.name: op for op in releases["2"] if not touches_outside_world(op.name)}
    known: set[str] = set()
    unrestricted: set[str] = set()
    added = {}
    for release, ops in releases.items():
        ops = [op for op in ops if op.name in today]
        new = {feature for op in ops for feature in features(op, dtypes)} - known
        # An attribute that once allowed any text gains nothing by listing some.
        listed_late = {each for each in new if _owner(each) in unrestricted}
        unrestricted |= {
            f"{op.name}.{attribute.name}"
            for op in ops
            for attribute in op.attr
            if attribute.type == "string" and not attribute.allowed_values.list.s
        }
        # What is new with its op or its attribute needs no entry of its own.
        added[release] = sorted(each for each in new - listed_late if _owner(each) not in new)
        known |= new
    del added["1.5"]
    return added


def _owner(feature: str) -> str:
    return feature.rpartition("=" if "=" in feature else ".")[0]


if __name__ == "__main__":
    listed = {version: ops_of(version, sys.argv[1]) for version in VERSIONS}
    graph = tf.Graph()
    listed["2"] = [graph.op_def_for_type(name) for name in dir(tf.raw_ops) if name[0].isupper()]
    TABLE.write_text(json.dumps(table(listed), indent=0) + "\n", encoding="utf-8")
