"""Finds the files of one model from whatever path a user gives."""

import re
from dataclasses import dataclass
from pathlib import Path

from tfzoo import limits
from tfzoo.errors import TfzooError, did_you_mean, listing
from tfzoo.sources.checkpoint.files import head, is_meta, is_table, not_tensorflow_1

_MEMBER = re.compile(r"(\.meta|\.index|\.data-\d{5}-of-\d{5}|-\d{5}-of-\d{5})$")
_V1_SHARD = re.compile(r"(-\d{5}-of-\d{5})?")
_STEP = re.compile(r"(.*?)(\d+)(\D*)")
_GRAPH_SUFFIXES = (".pb", ".pbtxt")
_KERAS_SUFFIXES = (".h5", ".hdf5", ".keras")
_SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
# Pipeline configs, label maps and vocabularies, which a conversion may read.
_SIDE_SUFFIXES = (".config", ".pbtxt", ".txt", ".vocab")
_DEEPEST_FOLDER = 4


@dataclass(frozen=True)
class Source:
    """The files of one model."""

    graph: Path | None
    # The files' common prefix. A string, as a path would drop the "/" of an empty stem.
    weights: str | None
    folder: Path
    name: str

    def __post_init__(self) -> None:
        # Here, so that nothing reads or hashes such a file first.
        if self.graph is not None and self.graph.stat().st_size > limits.GRAPH_FILE_BYTES:
            raise TfzooError(
                f"{self.graph} is past protobuf's limit of 2 GiB, so it is no graph file. "
                "Give the checkpoint that it was made from."
            )

    @property
    def side_files(self) -> list[Path]:
        folders = [self.folder, self.folder / "assets"]
        if self.graph is not None and self.graph.name in _SAVED_MODELS:
            folders.append(self.folder.parent)  # an exporter keeps its config one level up
        return [
            path
            for folder in folders
            for path in _files(folder)
            if path != self.graph and (path.suffix in _SIDE_SUFFIXES or folder.name == "assets")
        ]

    @property
    def files(self) -> list[Path]:
        """These are all the files whose content can change the result."""
        weights = [] if self.weights is None else _weight_files(self.weights)
        return [*([self.graph] if self.graph else []), *weights, *self.side_files]


def locate(path: Path, graph: Path | None = None) -> Source:
    """Returns the model at a prefix, a file or a folder. `graph` replaces the model's own."""
    source = _in_folder(path) if path.is_dir() else _from_file(path)
    if graph is None:
        return source
    if not graph.is_file() and (source.folder / graph).is_file():
        graph = source.folder / graph
    if not graph.is_file():
        raise TfzooError(f"model.graph: {graph} does not exist. Give a .meta, .pb or .pbtxt file.")
    return Source(graph, source.weights, source.folder, source.name)


def v1_shards(prefix: str) -> list[Path]:
    folder, stem = _split(prefix)
    return [
        path
        for path in _files(folder)
        if path.name.startswith(stem) and _V1_SHARD.fullmatch(path.name[len(stem) :])
    ]


def _split(prefix: str) -> tuple[Path, str]:
    index = Path(f"{prefix}.index")
    return index.parent, index.name.removesuffix(".index")


def _files(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    # "._" files are the resource forks that macOS adds to archives.
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("._"))


def _prefix(path: Path) -> str:
    return _MEMBER.sub("", str(path))


def _weight_files(prefix: str) -> list[Path]:
    folder, stem = _split(prefix)
    return [p for p in _files(folder) if _MEMBER.sub("", p.name) == stem and not is_meta(p)]


def _checkpoints(folder: Path) -> list[str]:
    """Returns the prefixes that have weights. A missing file is reported on reading."""
    files = _files(folder)
    metas = {_prefix(path) for path in files if is_meta(path)}
    return sorted(
        {
            _prefix(path)
            for path in files
            if not is_meta(path)
            and (_MEMBER.search(path.name) or str(path) in metas or is_table(path))
        }
    )


def _from_file(path: Path) -> Source:
    path = path.absolute()
    if path.is_file():
        if path.name == "checkpoint" and not is_table(path):
            return _in_folder(path.parent)
        if path.name in _SAVED_MODELS:
            return _saved_model(path)
        if path.suffix in _KERAS_SUFFIXES or head(path, 4) == b"\x89HDF":
            raise not_tensorflow_1(path, "a Keras model")
        if path.suffix in _GRAPH_SUFFIXES:
            return _graph_file(path)
    prefix, known = _prefix(path), _checkpoints(path.parent)
    if prefix in known:
        return _checkpoint(prefix)
    if Path(f"{prefix}.meta").is_file():
        # Trainers often write the graph once, and the weights at every step.
        later = [p for p in known if p.startswith(prefix) and not Path(f"{p}.meta").exists()]
        weights = _newest(later, path.parent) if later else None
        return Source(Path(f"{prefix}.meta"), weights, path.parent, _name(prefix))
    if path.is_file():
        raise TfzooError(
            f"{path} is not a TensorFlow 1 model. Give a checkpoint's prefix or one of its files, "
            "a .pb or .pbtxt graph, a SavedModel, a folder or an archive."
        )
    hint = did_you_mean(str(path), known)
    raise TfzooError(f"{path} does not exist, as a file or as a checkpoint's prefix.{hint}")


def _in_folder(folder: Path) -> Source:
    folder = folder.absolute()
    level = [folder]
    for _ in range(_DEEPEST_FOLDER):
        found = [source for each in level if (source := _directly_in(each))]
        if len(found) > 1:
            raise _ambiguous(folder, [str(s.weights or s.graph) for s in found])
        if found:
            return found[0]
        level = sorted(
            child
            for each in level
            for child in each.iterdir()
            if child.is_dir() and not child.name.startswith((".", "__MACOSX"))
        )
    for path in _files(folder):
        if path.suffix in _KERAS_SUFFIXES:
            raise not_tensorflow_1(path, "a Keras model")
    raise TfzooError(
        f"{folder} holds no checkpoint, frozen graph or SavedModel. Give the folder that has "
        "the .index, .meta or .pb file."
    )


def _directly_in(folder: Path) -> Source | None:
    for name in _SAVED_MODELS:
        if (folder / name).is_file():
            return _saved_model(folder / name)
    if prefixes := _checkpoints(folder):
        return _checkpoint(_newest(prefixes, folder))
    graphs = _graph_files(folder) or [path for path in _files(folder) if is_meta(path)]
    if len(graphs) > 1:
        raise _ambiguous(folder, [str(path) for path in graphs])
    return Source(graphs[0], None, folder, _name(_prefix(graphs[0]))) if graphs else None


def _graph_files(folder: Path) -> list[Path]:
    """Returns the binary graphs, or else the text ones. A label map has no nodes."""
    files = _files(folder)
    return [path for path in files if path.suffix == ".pb"] or [
        path for path in files if path.suffix == ".pbtxt" and b"node" in head(path, 256)
    ]


def _newest(prefixes: list[str], folder: Path) -> str:
    """Returns a run's last step. Only between runs does the `checkpoint` file decide."""
    whole = [p for p in prefixes if len(_weight_files(p)) > 1 or v1_shards(p)]
    runs: dict[str, list[tuple[int, str]]] = {}
    for prefix in whole or prefixes:
        stem = _split(prefix)[1]
        numbered = _STEP.fullmatch(stem)
        run, step = (f"{numbered[1]}#{numbered[3]}", int(numbered[2])) if numbered else (stem, 0)
        runs.setdefault(run, []).append((step, prefix))
    last_steps = [max(steps)[1] for steps in runs.values()]
    if len(last_steps) == 1:
        return last_steps[0]
    state = folder / "checkpoint"
    named = re.findall(
        r'^model_checkpoint_path:\s*"(?:.*[/\\])?(.*)"',
        state.read_text(encoding="utf-8", errors="replace") if state.is_file() else "",
        re.MULTILINE,
    )
    for steps in runs.values():
        if any(_split(prefix)[1] in named for _, prefix in steps):
            return max(steps)[1]
    raise _ambiguous(folder, last_steps)


def _checkpoint(prefix: str) -> Source:
    folder = _split(prefix)[0]
    return Source(_graph_for(prefix, folder), prefix, folder, _name(prefix))


def _graph_for(prefix: str, folder: Path) -> Path | None:
    if Path(f"{prefix}.meta").is_file():
        return Path(f"{prefix}.meta")
    if folder.name == "variables":
        for name in _SAVED_MODELS:
            if (folder.parent / name).is_file():
                return folder.parent / name
    run = _run_name(prefix)
    metas = [p for p in _files(folder) if is_meta(p) and _run_name(_prefix(p)) == run]
    if metas:
        return metas[-1]
    if (folder / "graph.pbtxt").is_file():
        return folder / "graph.pbtxt"
    graphs = _graph_files(folder)
    return graphs[0] if len(graphs) == 1 else None


def _graph_file(path: Path) -> Source:
    """Returns a graph with the weights beside it, which are read only if it has variables."""
    prefixes = _checkpoints(path.parent)
    try:
        weights = _newest(prefixes, path.parent) if prefixes else None
    except TfzooError:
        weights = None
    return Source(path, weights, path.parent, path.stem)


def _saved_model(path: Path) -> Source:
    prefixes = _checkpoints(path.parent / "variables")
    return Source(path, prefixes[0] if prefixes else None, path.parent, path.parent.name)


def _run_name(prefix: str) -> str:
    return re.sub(r"-\d+$", "", _split(prefix)[1])


def _name(prefix: str) -> str:
    """Returns a name for the result's folder; "model.ckpt" and the like say nothing."""
    stem = re.sub(r"\.(ckpt|pb|pbtxt)$", "", _run_name(prefix))
    return _split(prefix)[0].name if stem in ("", "model", "variables") else stem


def _ambiguous(folder: Path, candidates: list[str]) -> TfzooError:
    return TfzooError(
        f"{folder} holds several models: {listing(candidates, 10)}. Give the path of one of them."
    )
