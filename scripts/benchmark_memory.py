"""Peak memory of converting big checkpoints: `python -m scripts.benchmark_memory`.

It writes two UGATIT training checkpoints with random weights into a temporary folder, which
takes 13 GB of disk and 10 GB of memory, and converts each in a fresh process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Pixels, channels, blocks and the discriminators' channels. The second has UGATIT's default
# generators, and discriminators with about as many weights as its own.
CHECKPOINTS = {
    "medium": (256, 32, 4, (4, 8)),
    "full": (256, 64, 4, (64, 128, 256, 512, 1024, 2624)),
}
RUNS = {
    "medium": ("usual freeze", "frozen_pb unverified", "frozen_pb"),
    "full": ("frozen_pb", "saved_model", "ir", "ir_myriad"),
}
OUTPUT = "generator_B/Tanh"


def write_checkpoint(name: str, prefix: Path) -> None:
    from scripts.samples.tf1 import legacy_graph, save, v1
    from scripts.samples.ugatit import Size, training_graph

    with legacy_graph(), v1.Session() as session:
        training_graph(Size(*CHECKPOINTS[name]))
        session.run(v1.global_variables_initializer())
        save(session, prefix)


def usual_freeze(prefix: Path, out: Path) -> None:
    from tfzoo.tf import tf

    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph, v1.Session() as session:
        v1.train.import_meta_graph(f"{prefix}.meta", clear_devices=True).restore(
            session, str(prefix)
        )
        frozen = v1.graph_util.convert_variables_to_constants(
            session, graph.as_graph_def(), [OUTPUT]
        )
    (out / "frozen.pb").write_bytes(frozen.SerializeToString())


def run_step(step: str, prefix: Path, scratch: Path) -> None:
    if step in CHECKPOINTS:
        write_checkpoint(step, prefix)
    elif step == "usual freeze":
        usual_freeze(prefix, scratch)
    else:
        import tfzoo

        target, _, unverified = step.partition(" ")
        tfzoo.convert(
            model="ugatit",
            checkpoint=prefix,
            target=target,
            verify={"enabled": not unverified},
            benchmark={"enabled": not unverified},
            out=scratch / "out",
            cache=scratch / "cache",
        )


def measure(step: str, prefix: Path) -> tuple[float, float]:
    """Peak resident gigabytes, mapped files included, and seconds. The cache starts empty."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", __spec__.name, "--step", step, str(prefix), scratch]
        start = time.monotonic()
        child = subprocess.Popen(command, stdout=sys.stderr)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
    if status:
        raise SystemExit(f"'{step}' failed.")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(CHECKPOINTS), help="measure one checkpoint")
    parser.add_argument("--step", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.step:
        run_step(args.step[0], *map(Path, args.step[1:]))
        return

    print("| Checkpoint | Conversion | Peak memory | Time |\n|---|---|---|---|")
    for name in [args.only] if args.only else CHECKPOINTS:
        with tempfile.TemporaryDirectory() as folder:
            prefix = Path(folder) / "UGATIT.model-0"
            measure(name, prefix)
            size = sum(file.stat().st_size for file in Path(folder).glob("*.data-*")) / 1e9
            for step in RUNS[name]:
                peak, seconds = measure(step, prefix)
                print(f"| {size:.1f} GB | {step} | {peak:.2f} GB | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
