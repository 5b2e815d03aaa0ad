"""Write a detector as a trainer or an exporter would leave it."""

from pathlib import Path

from scripts.samples.detectors import networks
from scripts.samples.detectors.ends import Style
from scripts.samples.detectors.training import Trainer
from scripts.samples.tf1 import legacy_graph, save, v1

PREFIX = "model.ckpt"
SAMPLE_STYLES = {
    "ssd": Style(),
    "faster_rcnn": Style(longest=160),
    "mask_rcnn": Style(longest=160),
}


def write_training(family: str, folder: Path, steps: int, start: Path | None = None) -> float:
    """`start` is a folder whose weights replace the trained ones. Returns the last loss."""
    one_thread = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    with legacy_graph(), v1.Session(config=one_thread) as session:
        loss = Trainer(family, steps).run(session)
        if start is not None:
            v1.train.Saver(v1.trainable_variables()).restore(session, str(start / PREFIX))
        save(session, folder / PREFIX)
    return loss


def write_export(family: str, style: Style, trained: Path, folder: Path) -> None:
    with legacy_graph(), v1.Session() as session:
        networks.export(family, style)
        v1.train.Saver().restore(session, str(trained / PREFIX))
        save(session, folder / PREFIX)
    write_labels(folder)


def write_labels(folder: Path) -> None:
    items = enumerate(networks.CLASSES, 1)
    labels = "".join(f'item {{\n  id: {number}\n  name: "{name}"\n}}\n' for number, name in items)
    (folder / "label_map.pbtxt").write_text(labels)
