"""`tfzoo.predict` runs a stored result on files."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from tfzoo.data.formats.base import left_out
from tfzoo.data.formats.folder import files_under
from tfzoo.data.stored_result import StoredResult
from tfzoo.records.doubt import Doubt, refuse
from tfzoo.tasks import registry as tasks
from tfzoo.tasks.base import Prediction
from tfzoo_runtime.blob.file import looks_like_blob
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.integrity import changed_files
from tfzoo_runtime.model import DESCRIPTION, Model, load

PREDICTED = ".predicted"  # ends the stem of a file that holds a prediction
_ARRAYS = ".npz"
Place = str | os.PathLike[str]


def predict(
    folder: Place,
    *files: Place | Iterable[Place],
    device: str | None = None,
    task: str | None = None,
    strict: bool = True,
    **options: Any,
) -> list[Prediction[Any]]:
    """Returns a prediction for each file, and for each file in a folder. It writes nothing.

    Further keywords are processing options. A doubt about the inputs is an error, or without
    `strict` a Python warning.
    """
    places = [
        p for each in files for p in ([each] if isinstance(each, str | os.PathLike) else each)
    ]
    paths = [Path(place).expanduser() for place in places]
    predictor = Predictor(Path(folder).expanduser(), paths, device, task, options, strict)
    predictions = [predictor.predict(group, predictor.read(group)) for group in predictor.groups]
    for remark in predictor.remarks():
        warnings.warn(remark, stacklevel=2)
    return predictions


class Predictor:
    """A result with its task, and the files of each item that it is to run on."""

    def __init__(
        self,
        folder: Path,
        paths: Sequence[Path],
        device: str | None,
        task: str | None,
        options: Mapping[str, Any],
        strict: bool = True,
    ) -> None:
        for path in paths:
            if not (path.is_file() or path.is_dir()):
                raise TfzooError(f"{path} is not a file or a folder. Check its path.")
        self._model: Model
        if looks_like_blob(folder):
            self._model, entry = cast(Model, load(folder, device)), tasks.PLAIN
            found = {path: _arrays_in(path) for path in paths}
            if task or options or not all(found.values()):
                raise _what_a_blob_takes(folder, self._model)
        else:
            if strict and (changed := changed_files(folder)):
                raise TfzooError(f"{changed[0]} To run it as it is, add strict=false.")
            self._model = result = StoredResult(folder, device, task)
            entry = tasks.entry_of(result.processing)
            found = {path: _files_in(path, entry.reads) for path in paths}
            if all(file.suffix.lower() == _ARRAYS for files in found.values() for file in files):
                entry = tasks.PLAIN
            result.set_options(options, entry)
        self.task = entry.load()
        self.groups = self.task.group(list(dict.fromkeys(f for fs in found.values() for f in fs)))
        self._folders = [path for path in paths if path.is_dir()]
        self._strict = strict
        self._doubts: list[Doubt] = []

    def read(self, files: Sequence[Path]) -> Any:
        return self.task.read(self._model, files)

    def predict(self, files: Sequence[Path], item: Any) -> Prediction[Any]:
        if isinstance(self._model, StoredResult):
            self._model.reset()  # an item's result must not depend on the files before it
        self._doubts = self._doubts or self.task.doubts(self._model, item)
        if self._strict:
            refuse(self._doubts)
        value = self.task.run(self._model, item)
        return Prediction(files, value, self.task.render(item, value))

    def name_of(self, files: Sequence[Path]) -> Path:
        """Returns an item's first file, by its path within the folder that the user named."""
        first = files[0]
        homes = (folder for folder in self._folders if first.is_relative_to(folder))
        return first.relative_to(next(homes, first.parent))

    def remarks(self) -> list[str]:
        """Returns what was left out of the folders, and what seems amiss with the inputs so far."""
        used = {file.absolute() for files in self.groups for file in files}
        others = [
            f for home in self._folders for f in files_under(home) if f.absolute() not in used
        ]
        watched = self._model.watch.warnings() if isinstance(self._model, StoredResult) else []
        reason = "as the model reads no such file, or it is a prediction"
        return [*left_out(others, reason), *map(str, self._doubts), *watched]


def _arrays_in(path: Path) -> list[Path]:
    """Returns a folder's .npz files other than predictions, or the file itself if it is one."""
    inside = (file for file in files_under(path) if not file.stem.endswith(PREDICTED))
    return [f for f in (inside if path.is_dir() else [path]) if f.suffix.lower() == _ARRAYS]


def _what_a_blob_takes(blob: Path, model: Model) -> TfzooError:
    ports = ", ".join(f"'{port.tensor}' ({port.dtype} {port.shape})" for port in model.inputs)
    result = blob.parent if (blob.parent / DESCRIPTION).is_file() else "RESULT_FOLDER"
    return TfzooError(
        "A blob does not record how a file is prepared for it, so by itself it takes only .npz "
        f"files, with no task or options. Save {ports} with numpy.savez. "
        f"If tfzoo made the blob, run: tfzoo predict {result} FILE --device emulator"
    )


def _files_in(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """Returns a folder's files of the task's kind, or else its .npz files; a file is itself."""
    if not path.is_dir():
        return [path]
    files = [file for file in files_under(path) if not file.stem.endswith(PREDICTED)]
    for kind in (suffixes, [_ARRAYS]):
        if taken := [file for file in files if file.suffix.lower() in kind]:
            return taken
    raise TfzooError(f"{path} holds no file that the model reads: {', '.join(suffixes)} or .npz.")
