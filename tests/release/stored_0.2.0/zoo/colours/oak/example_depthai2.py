"""Runs this model on an OAK camera's frames with DepthAI 2, until Ctrl-C."""

import os
from pathlib import Path

# Left alone, DepthAI also searches the network for cameras, and reports its use to its makers.
os.environ.setdefault("DEPTHAI_PROTOCOL", "usb")
os.environ.setdefault("DEPTHAI_TELEMETRY", "0")

import depthai as dai
import numpy as np

FOLDER = Path(__file__).resolve().parent
WIDTH, HEIGHT = 16, 16
LABELS = ['class 0', 'class 1', 'class 2']
SHAPES = {
    'scores': [1, 3],
}


def show(read_tensor):
    outputs = {name: np.reshape(read_tensor(name), shape) for name, shape in SHAPES.items()}
    scores = outputs['scores'].ravel()
    print(f"{scores.max():.3f}  {LABELS[scores.argmax()]}")


def build_pipeline():
    pipeline = dai.Pipeline()
    camera = pipeline.create(dai.node.ColorCamera)
    camera.setPreviewSize(WIDTH, HEIGHT)
    camera.setPreviewKeepAspectRatio(False)
    camera.setInterleaved(False)
    camera.setColorOrder(dai.ColorCameraProperties.ColorOrder.BGR)
    frames = camera.preview

    network = pipeline.create(dai.node.NeuralNetwork)
    network.setBlobPath(FOLDER / "device_0.blob")
    network.input.setBlocking(False)
    frames.link(network.input)

    to_host = pipeline.create(dai.node.XLinkOut)
    to_host.setStreamName("results")
    network.out.link(to_host.input)
    return pipeline


def main():
    with dai.Device(build_pipeline()) as device:
        results = device.getOutputQueue("results", maxSize=4, blocking=False)
        while True:
            show(results.get().getLayerFp16)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
