"""Runs a result's file in another Python, with whatever runtime that has. It needs Python 3.7.

The arguments are the file, an .npy file with its input, and the .npz file for its outputs. The
runtime's release is printed first.
"""

import sys

import numpy as np


def run_onnx(file, value):
    import onnxruntime

    print(onnxruntime.__version__, flush=True)
    session = onnxruntime.InferenceSession(file)
    return session.run(None, {session.get_inputs()[0].name: value})


def run_tflite(file, value):
    import tflite_runtime
    from tflite_runtime.interpreter import Interpreter

    print(tflite_runtime.__version__, flush=True)
    interpreter = Interpreter(file)
    interpreter.allocate_tensors()  # at the declared size, as Coral's library does
    (port,) = interpreter.get_input_details()
    step, zero = port["quantization"]
    if step:
        levels = np.iinfo(port["dtype"])
        value = (np.rint(value / step) + zero).clip(levels.min, levels.max)
    interpreter.set_tensor(port["index"], value.astype(port["dtype"]))
    interpreter.invoke()
    outputs = []
    for port in interpreter.get_output_details():
        step, zero = port["quantization"]
        output = interpreter.get_tensor(port["index"])
        outputs.append((output.astype(np.float32) - zero) * step if step else output)
    return outputs


if __name__ == "__main__":
    file, given, made = sys.argv[1:]
    run = run_onnx if file.endswith(".onnx") else run_tflite
    np.savez(made, *run(file, np.load(given)))
