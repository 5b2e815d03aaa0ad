"""Rebuilds Luxonis' IRs, which come without their constants, and reads their frame rates."""

import csv
import lzma
from itertools import count, permutations
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np

from tfzoo.graph.openvino import Model
from tfzoo_runtime.ov import ov

_DTYPES = {"f16": "f2", "f32": "f4", "i32": "i4", "i64": "i8"}
_CAMERA_RATES = (30.0, 60.0)  # a rate of just this is the camera's, not the network's
_SLOWEST = 3.0  # a slower model takes the compiler minutes
# These need constants that no port's shape reveals.
_BEYOND_REPAIR = {"NonMaxSuppression", "DetectionOutput"}


def documented_rates(folder: Path) -> dict[str, float]:
    """Returns the frames a second with 8 shaves and two threads, by the IR's name."""
    with (folder / "docs_table.csv").open() as file:
        rows = list(csv.DictReader(file))
    return {row["likely_ir"]: float(row["fps"]) for row in rows if row["likely_ir"]}


def zoo_rates(folder: Path) -> dict[str, float]:
    """Returns the frames a second with an unknown count of shaves, by the IR's name."""
    with (folder / "zoo_fps.csv").open() as file:
        rates = {
            row["ir"]: float(row["fps_mean"]) for row in csv.DictReader(file) if row["fps_mean"]
        }
    return {n: rate for n, rate in rates.items() if rate not in _CAMERA_RATES and rate > _SLOWEST}


def rebuild(folder: Path, name: str) -> Model | None:
    """Returns the model with synthetic weights, or None if its shapes do not settle the rest."""
    root = fromstring(lzma.decompress((folder / "ir" / f"{name}.xml.xz").read_bytes()))
    layers, edges = root.find("layers"), root.find("edges")
    if any(layer.get("type") in _BEYOND_REPAIR for layer in layers):
        return None
    stored, new_ids = bytearray(), map(str, count(len(layers) + 1000))

    def store(data: Element, values: np.ndarray) -> None:
        data.attrib |= {"offset": str(len(stored)), "size": str(values.nbytes)}
        stored.extend(values.tobytes())

    for number, layer in enumerate(list(layers)):
        if layer.get("type") == "Const":
            data, size = layer.find("data"), np.prod(_shapes(layer, "output")[0], dtype=int)
            # A power of two is a slope that the engine takes, as the usual 0.1 is.
            value = 0.125 if size == 1 else 0.01 + number * 1e-5
            store(data, np.full(size, value).astype(_DTYPES[data.get("element_type")]))
        if layer.get("type") == "TopK":  # its values stand for its indices, as outputs are FP16
            for edge in edges.findall(f"edge[@from-layer='{layer.get('id')}']"):
                edge.set("from-port", layer.find("output/port").get("id"))
        for port, values in _arguments(layer).items():
            constant = _constant_layer(layers, next(new_ids), values)
            store(constant.find("data"), values)
            for edge in edges.findall(f"edge[@to-layer='{layer.get('id')}'][@to-port='{port}']"):
                edge.attrib |= {"from-layer": constant.get("id"), "from-port": "0"}
    _drop_unused(layers, edges)
    try:
        model = ov.Core().read_model(tostring(root), bytes(stored))
    except RuntimeError:
        return None
    return ov.Model(model.get_results(), model.get_parameters())  # without its IR's version


def _drop_unused(layers: Element, edges: Element) -> None:
    """Drops the layers that only computed shapes, whose constants are lost."""
    needed = [layer.get("id") for layer in layers if layer.get("type") == "Result"]
    for number in needed:
        sources = (edge.get("from-layer") for edge in edges if edge.get("to-layer") == number)
        needed += [source for source in dict.fromkeys(sources) if source not in needed]
    layers[:] = [layer for layer in layers if layer.get("id") in needed]
    edges[:] = [edge for edge in edges if edge.get("to-layer") in needed]


def _shapes(layer: Element, side: str) -> list[list[int]]:
    return [[int(dim.text) for dim in port.findall("dim")] for port in layer.find(side)]


def _constant_layer(layers: Element, number: str, values: np.ndarray) -> Element:
    layer = SubElement(layers, "layer", id=number, name=number, type="Const", version="opset1")
    element_type, precision = ("i64", "I64") if values.dtype.kind == "i" else ("f32", "FP32")
    SubElement(layer, "data", element_type=element_type, shape=",".join(map(str, values.shape)))
    port = SubElement(SubElement(layer, "output"), "port", id="0", precision=precision)
    for length in values.shape:
        SubElement(port, "dim").text = str(length)
    return layer


def _arguments(layer: Element) -> dict[int, np.ndarray]:
    """Returns, by port, the constants that give the layer the output shapes that it records."""
    if layer.find("input") is None or layer.find("output") is None:
        return {}
    op, data = layer.get("type"), layer.find("data")
    before, outputs = _shapes(layer, "input")[0], _shapes(layer, "output")
    after, rank = outputs[0], len(before)
    changed = [
        axis for axis, pair in enumerate(zip(before, after, strict=False)) if len({*pair}) > 1
    ]
    values: list = []
    if op in ("Squeeze", "Unsqueeze", "Reshape"):
        layer.attrib |= {"type": "Reshape", "version": "opset1"}
        (SubElement(layer, "data") if data is None else data).set("special_zero", "false")
        values = [after]
    elif op == "Broadcast":
        values = [after]
    elif op == "Transpose":
        orders = list(permutations(range(rank)))
        values = [next(o for o in [*orders[1:], orders[0]] if [before[i] for i in o] == after)]
    elif op.startswith("Reduce"):
        values = [changed if len(after) == rank else list(range(len(after), rank))]
    elif op == "Pad":
        added = np.subtract(after, before)
        values = [added // 2, added - added // 2]
    elif op == "Interpolate" and layer.get("version") == "opset4":
        data.set("shape_calculation_mode", "sizes")
        axes = list(range(rank - _shapes(layer, "input")[1][0], rank))
        sizes = np.take(after, axes)
        values = [sizes, np.float32(sizes / np.take(before, axes)), axes]
    elif op == "Interpolate":
        values = [after[2:]]
    elif op in ("Split", "VariadicSplit") and changed:
        values = [changed[0], [shape[changed[0]] for shape in outputs]][: 1 + (op != "Split")]
    elif op == "StridedSlice" and len(after) == rank:
        data.attrib |= dict.fromkeys(data.attrib, ",".join("0" * rank))
        values = [[0] * rank, after, [1] * rank]
    elif op == "TopK":
        values = [after[int(data.get("axis"))]]
    return {port: np.asarray(value) for port, value in enumerate(values, 1)}
