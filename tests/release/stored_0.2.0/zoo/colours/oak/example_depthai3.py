"""Runs this model on an OAK camera's frames with DepthAI 3, until Ctrl-C."""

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


def main():
    archive = dai.NNArchive(FOLDER / "nn_archive.tar.xz")
    with dai.Pipeline() as pipeline:
        camera = pipeline.create(dai.node.Camera).build()
        frames = camera.requestOutput(
            (WIDTH, HEIGHT), dai.ImgFrame.Type.BGR888p, dai.ImgResizeMode.STRETCH
        )
        network = pipeline.create(dai.node.NeuralNetwork).build(frames, archive)
        results = network.out.createOutputQueue(maxSize=4, blocking=False)
        pipeline.start()
        while pipeline.isRunning():
            message = results.get()
            if isinstance(message, dai.NNData):
                show(message.getTensor)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
