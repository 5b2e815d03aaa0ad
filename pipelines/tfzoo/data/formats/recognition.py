"""Tells the format of the samples at a path."""

import glob
from collections.abc import Collection, Sequence
from pathlib import Path

from tfzoo.data.formats.base import Format
from tfzoo.data.formats.coco import Coco, is_coco
from tfzoo.data.formats.folder import Folder, files_under
from tfzoo.data.formats.kitti import CLOUDS, KittiFolders
from tfzoo.data.formats.stacked import StackedArrays
from tfzoo.data.formats.tfrecords import TfRecords, is_tfrecord
from tfzoo.data.formats.transcripts import Transcripts
from tfzoo.data.formats.voc import Voc
from tfzoo.records.labels import ClassLabel, Objects
from tfzoo.tasks.registry import PICTURE_SUFFIXES, RECORDING_SUFFIXES, Entry
from tfzoo_runtime.errors import TfzooError, listing

_TABLES = (".csv", ".tsv")


def open_format(address: str, root: Path | None, task: Entry) -> Format:
    """Returns the samples for the task in a file, a folder or shards."""
    path = Path(address)
    if path.is_dir():
        return _in_folder(path, root, task)
    if path.is_file():
        return _in_file(path, root, task.reads)
    if shards := sorted(map(Path, glob.glob(address))):  # noqa: PTH207 (it may be absolute)
        return TfRecords(shards)
    raise TfzooError(f"There is no data at {address}. Check the path.")


def _in_file(file: Path, root: Path | None, suffixes: Collection[str]) -> Format:
    suffix = file.suffix.lower()
    if suffix == ".npz":
        return StackedArrays(file)
    if suffix == ".json":
        return Coco(file, root)
    if suffix in _TABLES:
        return Transcripts(file, root)
    if suffix == ".xml":
        return Voc([file], _pictures(file.parent, root))
    if suffix in suffixes:
        return Folder(file.parent, [file], suffixes)
    if is_tfrecord(file) or _is_named_as_records(file):
        return TfRecords([file])
    raise TfzooError(
        f"{file} is in no format of data that tfzoo reads. Give a folder of samples, an .npz "
        "file, TFRecords, COCO's .json, Pascal VOC's folder, OpenSeq2Seq's .csv or KITTI's folder."
    )


def _in_folder(folder: Path, root: Path | None, task: Entry) -> Format:
    for home in (folder, folder / "training"):
        if (home / CLOUDS).is_dir():
            return KittiFolders(home)
    files = list(files_under(folder))
    suffixes, plain = task.reads, Folder(folder, files, task.reads)
    if plain.has_several_classes and task.labels is ClassLabel:
        return plain
    if xml_files := _ending_in(files, [".xml"]):
        voc = Voc(xml_files, _pictures(folder, root))
        are_strays = plain.has_several_classes and 2 * len(voc) < len(plain)
        if len(voc) and (task.labels is Objects or not are_strays):
            return voc
    if shards := [file for file in files if _is_named_as_records(file)]:
        # The shards of one set differ only in their numbers.
        sets = {"".join(c for c in file.name if not c.isdecimal()): file for file in shards}
        _only(list(sets.values()), folder)
        return TfRecords(shards)
    lists = [file for file in _ending_in(files, [".json"]) if is_coco(file)]
    if not _ending_in(files, PICTURE_SUFFIXES) or _ending_in(files, RECORDING_SUFFIXES):
        lists += _ending_in(files, _TABLES)
    if not _ending_in(files, suffixes):
        lists += _ending_in(files, [".npz"])
    if lists:
        return _in_file(_only(lists, folder), root, suffixes)
    return plain


def _pictures(folder: Path, root: Path | None) -> list[Path]:
    beside = [folder.absolute().parent / name for name in ("JPEGImages", "images")]
    homes = [root] if root else [folder, *filter(Path.is_dir, beside)]
    found = (_ending_in(list(files_under(home)), PICTURE_SUFFIXES) for home in homes)
    return next(filter(None, found), [])


def _is_named_as_records(file: Path) -> bool:
    return file.suffix.lower().startswith((".record", ".tfrec"))


def _ending_in(files: Sequence[Path], suffixes: Collection[str]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in suffixes]


def _only(sets: Sequence[Path], folder: Path) -> Path:
    if len(sets) > 1:
        raise TfzooError(
            f"{folder} holds several sets of data: {listing(f.relative_to(folder) for f in sets)}. "
            "Name one of them; shards take a pattern, such as 'val.record-*'."
        )
    return sets[0]
