"""Runs inside an old OpenVINO: each argument is an IR, with its inputs in an .npz beside it."""

import sys

import numpy as np


def with_2021(xml, feeds):
    from openvino.inference_engine import IECore

    core = IECore()
    network = core.read_network(xml)
    for port in network.outputs.values():
        port.precision = "FP32"
    for port in network.input_info.values():
        port.precision = "FP32"
    return core.load_network(network, "CPU", {"ENFORCE_BF16": "NO"}).infer(feeds)


def with_2022(xml, feeds):
    from openvino.runtime import Core

    model = Core().compile_model(xml, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    results = model(list(feeds.values()))
    return {str(index): results[port] for index, port in enumerate(model.outputs)}


if __name__ == "__main__":
    run = {"2021": with_2021, "2022": with_2022}[sys.argv[1]]
    for path in sys.argv[2:]:
        np.savez(f"{path}.out.npz", **run(path, dict(np.load(f"{path}.in.npz"))))
