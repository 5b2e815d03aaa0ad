"""Make the data that comes with each sample: `python -m scripts.samples.data`.

It is drawn as the samples' training data was, from other seeds. Its labels are what was drawn.
"""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image
from scipy.io import wavfile

from scripts.samples.detectors.networks import CLASSES
from scripts.samples.detectors.training import SIZE, Scene, make_scene
from scripts.samples.openseq2seq import tones
from tfzoo.storage.paths import ZOO
from tfzoo.tasks.kitti.frame import FOLDERS
from tfzoo.tasks.kitti.labels import KittiDetection, label_line
from tfzoo.tasks.kitti.synthetic import synthetic_frame
from tfzoo.tasks.speech.features import RATE

SEED = 13
SCENES, KITTI_FRAMES, PICTURES = 8, 2, 4
SENTENCES = ("good day", "we fix it", "jazz club", "my quiz")
_SIDES = ("ymin", "xmin", "ymax", "xmax")


def scenes(folder: Path) -> Iterator[tuple[Path, Scene]]:
    """Writes each picture, and yields it with its boxes."""
    rng = np.random.default_rng(SEED)
    for number in range(SCENES):
        file, scene = folder / f"{number}.jpg", make_scene(rng)
        Image.fromarray(scene.image).save(file, quality=90)
        yield file, scene


def write_voc(folder: Path) -> None:
    def add(parent: ElementTree.Element, tag: str, **texts: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag)
        for name, text in texts.items():
            ElementTree.SubElement(element, name).text = str(text)
        return element

    for file, scene in scenes(folder):
        root = ElementTree.Element("annotation")
        add(root, "size", width=SIZE, height=SIZE)
        for box, label in zip(scene.boxes * SIZE, scene.labels, strict=True):
            sides = dict(zip(_SIDES, box.round(1), strict=True))
            add(add(root, "object", name=CLASSES[label - 1]), "bndbox", **sides)
        ElementTree.indent(root)
        file.with_suffix(".xml").write_text(ElementTree.tostring(root, "unicode") + "\n")


def write_coco(folder: Path) -> None:
    turns = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    # A rectangle and an ellipse, within a box from 0 to 1.
    outlines = [[[0, 0], [1, 0], [1, 1], [0, 1]], (np.c_[np.cos(turns), np.sin(turns)] + 1) / 2]
    images, annotations = [], []
    for number, (file, scene) in enumerate(scenes(folder), 1):
        images.append({"id": number, "file_name": file.name, "width": SIZE, "height": SIZE})
        for box, label in zip(scene.boxes[:, [1, 0, 3, 2]] * SIZE, scene.labels, strict=True):
            corner, sides = box[:2], box[2:] - box[:2]
            outline = (corner + sides * outlines[label - 1]).clip(0, SIZE)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": int(label),
                    "bbox": np.r_[corner, sides].round(1).tolist(),
                    "segmentation": [outline.ravel().round(1).tolist()],
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "instances.json").write_text(json.dumps(content) + "\n")


def write_recordings(folder: Path) -> None:
    rng, rows = np.random.default_rng(SEED), ["wav_filename,wav_filesize,transcript"]
    for number, text in enumerate(SENTENCES):
        file = folder / f"{number}.wav"
        wavfile.write(file, RATE, (tones(text, rng) * 32767).astype(np.int16))
        rows.append(f"{file.name},{file.stat().st_size},{text}")
    (folder / "transcripts.csv").write_text("\n".join(rows) + "\n")


def write_kitti_frames(folder: Path) -> None:
    rng = np.random.default_rng(SEED)
    for name in (*FOLDERS, "label_2"):
        (folder / name).mkdir()
    for stem in (f"{number:06}" for number in range(KITTI_FRAMES)):
        frame, cars = synthetic_frame(rng, largest_yaw=0.05)  # the sample cannot turn its boxes
        picture = Image.fromarray(frame.image)
        coarse = picture.reduce(12).resize(picture.size, Image.Resampling.NEAREST)  # a small file
        coarse.save(folder / "image_2" / f"{stem}.png", optimize=True)
        cloud = np.pad(frame.points, ((0, 0), (0, 1))).astype("<f4")
        cloud.tofile(folder / "velodyne" / f"{stem}.bin")
        matrices = {"P2": frame.camera, "R0_rect": np.eye(3), "Tr_velo_to_cam": np.eye(3, 4)}
        lines = [f"{name}: {_numbers(matrix)}\n" for name, matrix in matrices.items()]
        (folder / "calib" / f"{stem}.txt").write_text("".join(lines))
        (folder / "planes" / f"{stem}.txt").write_text(_numbers(frame.ground) + "\n")
        # A label is a prediction's line, with no truncation, no occlusion and no score.
        columns = [label_line(KittiDetection("Car", 1, car), frame).split()[3:-1] for car in cars]
        labels = "".join(f"Car 0 0 {' '.join(each)}\n" for each in columns)
        (folder / "label_2" / f"{stem}.txt").write_text(labels)


def write_pictures(folder: Path) -> None:
    rng = np.random.default_rng(SEED)
    for number in range(PICTURES):
        Image.fromarray(make_scene(rng, 32).image).save(folder / f"{number}.png")


def _numbers(values: np.ndarray) -> str:
    return " ".join(f"{value:.6g}" for value in values.flat)


WRITERS = {
    "ssd": write_voc,
    "faster_rcnn": write_voc,
    "mask_rcnn": write_coco,
    "centernet": write_voc,
    "openseq2seq": write_recordings,
    "avod": write_kitti_frames,
    "ugatit": write_pictures,
}

if __name__ == "__main__":
    for family, write in WRITERS.items():
        data = ZOO / family / "data"
        shutil.rmtree(data, ignore_errors=True)
        data.mkdir()
        write(data)
        print(f"Wrote {data}")
