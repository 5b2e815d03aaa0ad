"""DepthAI with the emulator in place of a camera. Nothing here looks for a device."""

from pathlib import Path
from types import SimpleNamespace

import depthai
import numpy as np

from tfzoo_runtime.emulated import open_emulator


def _answer(outputs):
    return SimpleNamespace(
        getLayerFp16=lambda name: outputs[name].ravel().tolist(),
        getTensor=outputs.__getitem__,
        detections=[
            SimpleNamespace(
                label=int(label), confidence=score, xmin=left, ymin=top, xmax=right, ymax=bottom
            )
            for _, label, score, left, top, right, bottom in outputs.get(
                "DetectionOutput", np.zeros(0)
            ).reshape(-1, 7)[:1]
        ],
    )


class Message(depthai.NNData):
    """Keeps its layers, which DepthAI 2 shows only to a device."""

    def __init__(self):
        super().__init__()
        self.layers = {}

    def setLayer(self, name, data):
        assert data.dtype == np.uint8
        super().setLayer(name, data)
        self.layers[name] = data


class Camera2:
    """Takes the place of DepthAI 2's `Device`, for a real pipeline. It sees one frame."""

    def __init__(self, blob: Path, frame=None):
        self.emulator, self.waiting = open_emulator(blob), []
        if frame is not None:
            self.waiting.append(self.emulator(dict.fromkeys(self.emulator.inputs, frame)))

    def __call__(self, pipeline):
        self.pipeline = pipeline
        nodes = pipeline.getAllNodes()
        links = (depthai.node.XLinkIn, depthai.node.XLinkOut)
        self.streams = {n.getStreamName(): type(n) for n in nodes if isinstance(n, links)}
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        return False

    def getInputQueue(self, name):
        assert self.streams[name] is depthai.node.XLinkIn
        return self

    def getOutputQueue(self, name, **_):
        assert self.streams[name] is depthai.node.XLinkOut
        return self

    def send(self, message):
        ports = self.emulator.inputs
        feeds = {name: data.view(ports[name].dtype) for name, data in message.layers.items()}
        self.waiting.append(self.emulator(feeds))

    def get(self):
        if not self.waiting:
            raise KeyboardInterrupt
        return _answer(self.waiting.pop())
