"""The usual freeze and converters, as their users call them. Nothing here imports tfzoo.

`case` is a folder of the corpus, and `folder` takes the result.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
Runner = Callable[[Arrays], Arrays]
FROZEN, TRIMMED, IR = "frozen.pb", "trimmed.pb", "model.xml"
ONNX, TFLITE = "model.onnx", "model.tflite"


def spec_of(case: str | Path) -> dict[str, Any]:
    return json.loads(Path(case, "case.json").read_text())


def output_nodes(case: str | Path) -> list[str]:
    return list(dict.fromkeys(name.partition(":")[0] for name in spec_of(case)["outputs"]))


def feeds_of(case: str | Path) -> Arrays:
    """The usual freeze pins no tensor, so it is fed the constants too."""
    pinned = {each["tensor"]: np.array(each["value"]) for each in spec_of(case)["constants"]}
    narrowed = {
        name: value.astype({"f": "float32", "i": "int32", "b": "bool"}[value.dtype.kind])
        for name, value in pinned.items()
    }
    return {**np.load(Path(case, "inputs.npz")), **narrowed}


def import_meta_graph(prefix: str) -> Any:
    import tensorflow.compat.v1 as tf

    tf.disable_eager_execution()
    return tf.train.import_meta_graph(f"{prefix}.meta", clear_devices=True)


def freeze(case: str, prefix: str, folder: str) -> None:
    import tensorflow.compat.v1 as tf

    saver = import_meta_graph(prefix)
    outputs = output_nodes(case)
    with tf.Session() as session:
        saver.restore(session, prefix)
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, outputs)
    Path(folder, FROZEN).write_bytes(frozen.SerializeToString())


def trim(case: str | Path, folder: str | Path) -> None:
    """For the converters: a placeholder for each input, and a constant for each pinned tensor."""
    import tensorflow.compat.v1 as tf

    spec, feeds = spec_of(case), feeds_of(case)
    pinned = {each["tensor"] for each in spec["constants"]}
    frozen = tf.GraphDef.FromString(Path(folder, FROZEN).read_bytes())
    with tf.Graph().as_default():
        for node in frozen.node:
            if (name := f"{node.name}:0") in pinned:
                node.CopyFrom(tf.constant(feeds[name], name=node.name).op.node_def)
            elif name in feeds:
                value = feeds[name]
                node.CopyFrom(tf.placeholder(value.dtype, value.shape, node.name).op.node_def)
    trimmed = tf.graph_util.extract_sub_graph(frozen, output_nodes(case))
    Path(folder, TRIMMED).write_bytes(trimmed.SerializeToString())


def load_frozen(case: str | Path, folder: str | Path) -> Runner:
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.GraphDef.FromString(Path(folder, FROZEN).read_bytes()), name="")
    session, outputs = tf.Session(graph=graph), spec_of(case)["outputs"]
    return lambda feeds: session.run({name: name for name in outputs}, feeds)


def _openvino() -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # ovc then sends nothing
    import openvino

    return openvino


def ovc(case: str, frozen: str, folder: str) -> None:
    ov = _openvino()
    model = ov.convert_model(frozen)
    model.add_outputs(spec_of(case)["outputs"])  # it finds only those that nothing reads
    ov.save_model(model, Path(folder, IR), compress_to_fp16=False)


def ovc_of_saved_model(source: str, folder: str | Path) -> None:
    ov = _openvino()
    ov.save_model(ov.convert_model(source), Path(folder, IR), compress_to_fp16=False)


def compiled_ir(folder: str | Path) -> Any:
    options = {"INFERENCE_PRECISION_HINT": "f32"}
    return _openvino().Core().compile_model(Path(folder, IR), "CPU", options)


def load_ir(case: str | Path, folder: str | Path) -> Runner:
    compiled, outputs = compiled_ir(folder), spec_of(case)["outputs"]

    def run(feeds: Arrays) -> Arrays:
        results = compiled(feeds)
        return {name: results[name] for name in outputs}

    return run


def tf2onnx(case: str | Path, frozen: str | Path, folder: str | Path) -> None:
    import tensorflow.compat.v1 as tf
    from tf2onnx.convert import from_graph_def

    from_graph_def(
        tf.GraphDef.FromString(Path(frozen).read_bytes()),
        input_names=[port["tensor"] for port in spec_of(case)["inputs"]],
        output_names=spec_of(case)["outputs"],
        opset=17,
        output_path=str(Path(folder, ONNX)),
    )


def tf2onnx_of_saved_model(source: str, folder: str | Path) -> None:
    from tf2onnx.convert import main

    output = str(Path(folder, ONNX))
    sys.argv[1:] = ["--saved-model", source, "--output", output, "--opset", "17"]
    main()


def onnx_session(folder: str | Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Otherwise its threads would go on spinning while the other model runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(Path(folder, ONNX), options, ["CPUExecutionProvider"])


def load_onnx(case: str | Path, folder: str | Path) -> Runner:
    session = onnx_session(folder)
    taken, outputs = [port.name for port in session.get_inputs()], spec_of(case)["outputs"]

    def run(feeds: Arrays) -> Arrays:
        values = session.run(outputs, {name: feeds[name] for name in taken})
        return dict(zip(outputs, values, strict=True))

    return run


def tflite_converter(case: str | Path, frozen: str | Path, folder: str | Path) -> None:
    """By default it allows built-in ops only."""
    import tensorflow.compat.v1 as tf

    spec = spec_of(case)
    inputs = [port["tensor"].removesuffix(":0") for port in spec["inputs"]]
    outputs = [name.removesuffix(":0") for name in spec["outputs"]]
    converter = tf.lite.TFLiteConverter.from_frozen_graph(str(frozen), inputs, outputs)
    Path(folder, TFLITE).write_bytes(converter.convert())


def tflite_of_saved_model(source: str, folder: str | Path) -> None:
    import tensorflow as tf

    Path(folder, TFLITE).write_bytes(tf.lite.TFLiteConverter.from_saved_model(source).convert())


def load_tflite(case: str | Path, folder: str | Path) -> Runner:
    from ai_edge_litert.interpreter import Interpreter

    interpreter, spec = Interpreter(str(Path(folder, TFLITE)), num_threads=1), spec_of(case)
    places = [port["index"] for port in interpreter.get_input_details()]
    inputs = dict(zip((port["tensor"] for port in spec["inputs"]), places, strict=True))
    for port, place in zip(spec["inputs"], places, strict=True):
        interpreter.resize_tensor_input(place, port["shape"])
    interpreter.allocate_tensors()
    places = [port["index"] for port in interpreter.get_output_details()]
    outputs = dict(zip(spec["outputs"], places, strict=True))

    def run(feeds: Arrays) -> Arrays:
        for name, place in inputs.items():
            interpreter.set_tensor(place, feeds[name])
        interpreter.invoke()
        return {name: interpreter.get_tensor(place) for name, place in outputs.items()}

    return run


OF_SAVED_MODEL = {
    "ir": ovc_of_saved_model,
    "onnx": tf2onnx_of_saved_model,
    "tflite": tflite_of_saved_model,
}
