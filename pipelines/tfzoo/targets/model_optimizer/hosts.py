"""Host parts that let Model Optimizer's IR be called as the source graph is."""

from dataclasses import replace

import numpy as np

from tfzoo.config.blob_image import BlobImageConfig
from tfzoo.detector.openvino import selection
from tfzoo.detector.openvino.image import PLANAR, fitted
from tfzoo.detector.reading.preprocessing import Preprocessing
from tfzoo.detector.reading.suppression import Settings
from tfzoo.graph.openvino import (
    Model,
    Value,
    floats,
    integers,
    keep_on_host,
    kind,
    redirect,
    reshaped,
    shape,
)
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.ov import ops, ov


def before(network: Model, image: list[int], steps: Preprocessing, form: BlobImageConfig) -> Model:
    """Model Optimizer drops the resize. Its two-stage models also want the image's size."""
    entry = ops.parameter(image, ov.Type.u8)
    planar = ops.convert(ops.transpose(entry, integers(PLANAR)), ov.Type.f32)
    x = fitted(planar, steps, steps.padding)
    if form.channels == "bgr":
        x = ops.gather(x, integers([2, 1, 0]), integers(1))
    info = floats([[*steps.padded, 1]])
    feeds = [x if len(shape(port)) == 4 else info for port in network.inputs]
    return ov.Model([ops.result(feed) for feed in feeds], [entry], "before")


def after(network: Model, settings: Settings, outputs: list[str]) -> Model:
    """From DetectionOutput's rows, and each row's mask for every class, to `outputs`."""
    entries = [ops.parameter(shape(port), ov.Type.f32) for port in network.outputs]
    table, *masks = sorted(entries, key=lambda entry: shape(entry.output(0))[1::2] != [1, 7])
    if (count := shape(table.output(0))[2]) != settings.total:
        raise TfzooError(
            f"Model Optimizer read {count} detections from pipeline.config, and the graph gives "
            f"{settings.total}. Name the export's own config in model.detector.pipeline_config."
        )
    settings = replace(settings, window=(1, 1), relative=False)
    rows = selection.parsed(table, settings)
    for entry in masks:
        _, kinds, height, width = shape(entry.output(0))
        own = ops.convert(ops.clamp(rows.classes, 0, kinds - 1), ov.Type.i32)
        index = ops.add(own, ops.constant(np.arange(count, dtype=np.int32) * kinds))
        every = reshaped(entry, [count * kinds, height, width])
        rows = rows._replace(masks=ops.gather(every, index, integers(0)).output(0))
    made = selection.results(rows, settings)
    named = {f"detection_{role}:0": value for role, value in made.items()}
    named["detection_classes:0"] = ops.add(made["classes"], floats(1))
    named["num_detections:0"] = ops.convert(made["count"], ov.Type.f32)
    if unknown := [name for name in outputs if name not in named]:
        raise TfzooError(f"Model Optimizer's result has no {unknown[0]}. Leave target.engine out.")
    return ov.Model([ops.result(named[name]) for name in outputs], entries, "after")


def joined(before: Model, network: Model, after: Model, takes_bytes: bool) -> Model:
    """Returns the three as one model, in which the first and the last are marked for the host."""
    for node in (*before.get_ordered_ops(), *after.get_ordered_ops()):
        keep_on_host(node)
    for parameter, result in zip(network.get_parameters(), before.get_results(), strict=True):
        fed = result.input_value(0)
        if kind(fed.get_node()) != "Constant":
            fed = _entering(fed, parameter.get_friendly_name(), takes_bytes)
        redirect(parameter, fed)
    for parameter, result in zip(after.get_parameters(), network.get_results(), strict=True):
        redirect(parameter, result.input_value(0))
    # A copy, in which the first two models' results no longer count as readers.
    return ov.Model(after.get_results(), before.get_parameters(), "detector").clone()


def _entering(image: Value, name: str, takes_bytes: bool) -> Value:
    """Returns the image as the network reads it. A blob's input has the name of the last layer
    on the host."""
    if not takes_bytes:
        image.get_node().set_friendly_name(name)
        return image
    whole = keep_on_host(ops.round(image, "half_to_even"))
    as_bytes = keep_on_host(ops.convert(whole, ov.Type.u8, name=name))
    return ops.convert(as_bytes, ov.Type.f32).output(0)
