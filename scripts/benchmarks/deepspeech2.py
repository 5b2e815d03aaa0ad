"""The conversion of a DeepSpeech2 at its real width, whose recurrent layers are cuDNN's."""

import json
import tempfile
from pathlib import Path

import numpy as np

from scripts.benchmarks import process
from scripts.benchmarks.workspace import Workspace

# The sizes are those of OpenSeq2Seq's large DeepSpeech2. The weights are synthetic.
_BANDS, _CHANNELS, _LAYERS, _UNITS, _LETTERS = 160, 32, 5, 800, 29
_CONVOLUTIONS = (([11, 41], [2, 2]), ([11, 21], [1, 2]))  # the kernel and the strides
_FRAMES = 400  # four seconds
INPUT_SHAPE = (1, _FRAMES, _BANDS)


def _random(*shape: int) -> np.ndarray:
    values = np.random.default_rng().standard_normal(shape, np.float32)
    return values / np.float32(np.sqrt(np.prod(shape[:-1]) if shape[1:] else 100))


def _saved_gru_weights(features: int, layers: int, units: int) -> dict[str, np.ndarray]:
    """Returns the tensors that a cuDNN layer saves in place of its opaque buffer."""
    saved = {}
    for depth in range(layers):
        width = 2 * units if depth else features
        shapes = {
            "gates": (width + units, 2 * units),
            "candidate/input_projection": (width, units),
            "candidate/hidden_projection": (units, units),
        }
        for direction in ("fw", "bw"):
            cell = f"gru/stack_bidirectional_rnn/cell_{depth}/bidirectional_rnn/{direction}"
            for name, shape in shapes.items():
                scope = f"{cell}/cudnn_compatible_gru_cell/{name}"
                saved |= {f"{scope}/kernel": _random(*shape), f"{scope}/bias": _random(shape[1])}
    return saved


def write_checkpoint(prefix: str, layers: int = _LAYERS, units: int = _UNITS) -> None:
    from scripts.samples.tf1 import legacy_graph, v1

    with legacy_graph():
        x = v1.placeholder("float32", INPUT_SHAPE, "features")[..., None]
        for size, strides in _CONVOLUTIONS:
            kernel = _random(*size, x.shape[-1], _CHANNELS)
            x = v1.nn.relu(v1.nn.conv2d(x, kernel, [1, *strides, 1], "SAME"))
        frames = v1.reshape(x, [x.shape[1], 1, -1])
        start = v1.zeros([2 * layers, 1, units])
        buffer = v1.get_variable("gru/opaque_kernel", initializer=[0.0], validate_shape=False)
        rows, *_ = v1.raw_ops.CudnnRNN(
            input=frames,
            input_h=start,
            input_c=start,
            params=buffer,
            rnn_mode="gru",
            direction="bidirectional",
        )
        hidden = v1.nn.relu(v1.reshape(rows, [-1, 2 * units]) @ _random(2 * units, 2 * units))
        v1.matmul(hidden, _random(2 * units, _LETTERS), name="logits")
        v1.train.export_meta_graph(f"{prefix}.meta")
    saved = _saved_gru_weights(frames.shape[-1], layers, units)
    v1.raw_ops.SaveV2(
        prefix=prefix,
        tensor_names=list(saved),
        shape_and_slices=[""] * len(saved),
        tensors=list(saved.values()),
    )


def print_table(work: Workspace) -> None:
    prefix = work.folder("deepspeech2") / "model"
    if not prefix.with_suffix(".index").exists():
        process.call(write_checkpoint, prefix)
    print("| Run | Seconds | Peak MB | Blobs | MACs in blobs | Error |\n|---" + "|--:" * 5 + "|")
    steps = {
        "To IR": ["target.compile=false", "verify.enabled=false"],
        "To blobs": ["verify.enabled=false"],
        "To verified blobs": [],
    }
    for label, settings in steps.items():
        with tempfile.TemporaryDirectory(dir=work.root) as scratch:
            places = f"checkpoint={prefix}", f"out={scratch}/out", f"cache={scratch}/cache"
            job = "model.outputs=[logits]", "target=ir_myriad", "benchmark.enabled=false"
            run = process.tfzoo(*job, *settings, *places)
            manifest = json.loads(Path(scratch, "out", "manifest.json").read_text())
            blobs = len(list(Path(scratch, "out").glob("*.blob")))
        share, error = manifest["myriad"]["device_mac_share"], manifest["verify"].get("error")
        cells = [f"{run.seconds:.0f}", f"{run.megabytes:.0f}", str(blobs)]
        cells += [f"{share:.1%}" if blobs else "", f"{error:.1e}" if error else ""]
        print(f"| {label} |", " | ".join(cells), "|", flush=True)
