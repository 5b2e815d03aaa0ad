"""Finds the files of one model from whatever path a user gives."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.records.manifest import MANIFEST, Manifest
from tfzoo.sources import limits
from tfzoo.sources.checkpoint import keras_files, steps
from tfzoo.sources.checkpoint.files import has_variables, head, is_meta, is_table
from tfzoo.sources.checkpoint.prefixes import (
    checkpoints_in,
    files_in,
    folder_of,
    is_whole,
    prefix_of,
    stem_of,
    weight_files,
)
from tfzoo.sources.checkpoint.tensorflow_js_files import all_shards, is_tensorflow_js
from tfzoo.storage.files import real_path
from tfzoo_runtime.errors import TfzooError, did_you_mean

_GRAPH_SUFFIXES = (".pb", ".pbtxt")
_SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
# Pipeline configs, label maps and vocabularies, which a conversion may read.
PREPROCESSOR, MODEL_CONFIG, LABELS = "preprocessor_config.json", "config.json", "labels.txt"
_SIDE_SUFFIXES = (".config", ".pbtxt", ".txt", ".vocab", ".py")
# TensorFlow 2's exporter of detectors writes the same weights into both.
_EXPORTED_PAIR = ["checkpoint", "saved_model"]
_DEEPEST_FOLDER = 4


@dataclass(frozen=True)
class Source:
    """The files of one model."""

    graph: Path | None
    weights: str | None  # their prefix
    folder: Path
    name: str
    doubts: tuple[Doubt, ...] = ()  # where the folder holds others that could be meant

    def __post_init__(self) -> None:
        # Here, so that nothing reads or hashes such a file first.
        is_large = self.graph is not None and self.graph.stat().st_size > limits.GRAPH_FILE_BYTES
        if is_large and not keras_files.is_keras_file(str(self.graph)):
            raise TfzooError(
                f"{self.graph} is past protobuf's limit of 2 GiB, so it is no graph file. "
                "Give the checkpoint that it was made from."
            )

    @property
    def is_saved_model(self) -> bool:
        return self.graph is not None and self.graph.name in _SAVED_MODELS

    @property
    def side_files(self) -> list[Path]:
        folders = [self.folder, self.folder / "assets"]
        if self.is_saved_model:
            folders.append(self.folder.parent)  # an exporter keeps its config one level up
            if self.folder.name.isdecimal() and self.folder.parent.name == "saved_model":
                folders.append(self.folder.parent.parent)  # as Hugging Face saves a model
        # A trainer whose config is a Python file may copy it beside its `logs` folder.
        configs = self.folder.parent.glob("config_*.py") if self.folder.name == "logs" else ()
        return sorted(configs) + [
            path
            for folder in folders
            for path in files_in(folder)
            if path != self.graph and (_is_side_file(path) or folder.name == "assets")
        ]

    @property
    def files(self) -> list[Path]:
        """These are all the files whose content can change the result."""
        weights = [] if self.weights is None else weight_files(self.weights)
        if self.graph and not weights and is_tensorflow_js(self.graph):
            weights = all_shards(self.graph)
        return [*([self.graph] if self.graph else []), *weights, *self.side_files]


def _is_side_file(path: Path) -> bool:
    return path.suffix in _SIDE_SUFFIXES or path.name.lower() in (
        PREPROCESSOR,
        MODEL_CONFIG,
        LABELS,
    )


def locate(path: Path, graph: Path | None = None) -> Source:
    """Returns the model at a prefix, a file or a folder. `graph` replaces the model's own."""
    real_path(path)  # names a loop of links
    path = path.absolute()
    if path.is_dir():
        source = _in_folder(path)
    elif path.is_file() and path.suffix in _GRAPH_SUFFIXES and path.name not in _SAVED_MODELS:
        source = _graph_file(path, needs_weights=graph is not None)
    else:
        source = _from_file(path)
    if graph is None:
        return source
    if not graph.exists() and (source.folder / graph).exists():
        graph = source.folder / graph
    graph = next((graph / name for name in _SAVED_MODELS if (graph / name).is_file()), graph)
    if not graph.is_file():
        raise TfzooError(
            f"model.graph: {graph} does not exist. Give a .meta, .pb or .pbtxt file, a SavedModel, "
            "or a Keras model."
        )
    if source.graph and keras_files.is_keras_file(source.graph):
        return replace(source, graph=graph, weights=str(source.graph))
    if source.weights is None and source.graph and not source.graph.samefile(graph):
        raise TfzooError(
            f"{source.graph} comes with no checkpoint, so it has no weights for model.graph. "
            "Give a checkpoint as checkpoint=PREFIX, or leave model.graph out."
        )
    return replace(source, graph=graph)


def _from_file(path: Path) -> Source:
    if path.is_file():
        if path.name == steps.STATE_FILE and not is_table(path):
            prefixes = checkpoints_in(path.parent)
            return _chosen(prefixes, path.parent) if prefixes else _in_folder(path.parent)
        if path.name in _SAVED_MODELS:
            return _saved_model(path)
        if keras_files.is_keras_file(path) or is_tensorflow_js(path):
            return _keras_model(path)
    prefix, known = prefix_of(path), checkpoints_in(path.parent)
    if prefix in known:
        return _checkpoint(prefix)
    if Path(f"{prefix}.meta").is_file():
        # Trainers often write the graph once, and the weights at every step.
        run = re.escape(prefix) + r"((?<!\d)|(?!\d))"  # step 100 does not continue step 10
        later = [p for p in known if re.match(run, p) and not Path(f"{p}.meta").exists()]
        source = Source(Path(f"{prefix}.meta"), None, path.parent, _name(prefix))
        return _with_weights(source, later)
    if path.is_file():
        raise TfzooError(
            f"{path} is not a TensorFlow model. Give a checkpoint's prefix or one of its files, "
            "a .pb or .pbtxt graph, a SavedModel, a Keras file, a folder or an archive."
        )
    hint = did_you_mean(str(path), known)
    raise TfzooError(f"{path} does not exist, as a file or as a checkpoint's prefix.{hint}")


def _in_folder(folder: Path) -> Source:
    # A result of tfzoo's holds the weights of an earlier day, so it comes last.
    own, results = (partial(_directly_in, with_results=each) for each in (False, True))
    for look in (own, _keras_model_in, results):
        if source := _search(folder, look):
            return source
    raise TfzooError(
        f"{folder} holds no checkpoint, frozen graph, SavedModel or Keras model. Give the folder "
        "that has the .index, .meta, .pb, .keras or .h5 file."
    )


def _search(folder: Path, look: Callable[[Path], Source | None]) -> Source | None:
    """Returns the model that lies least deep in the folder."""
    level = [folder]
    for _ in range(_DEEPEST_FOLDER):
        found = [source for each in level if (source := look(each))]
        if [source.folder.name for source in found] == _EXPORTED_PAIR and not found[0].graph:
            return found[1]
        if len(found) > 1:
            raise steps.ambiguous(folder, [str(s.weights or s.graph) for s in found])
        if found:
            return found[0]
        children = sorted(
            child
            for each in level
            for child in each.iterdir()
            if child.is_dir() and not child.name.startswith((".", "__MACOSX"))
        )
        # A link, such as `latest`, is no second model.
        level = list({real_path(child): child for child in children}.values())
    return None


def _directly_in(folder: Path, with_results: bool) -> Source | None:
    ignored = set() if with_results else _result_files(folder)
    prefixes = [p for p in checkpoints_in(folder) if Path(f"{p}.index") not in ignored]
    for path in (folder / name for name in _SAVED_MODELS):
        if path.is_file() and path not in ignored:
            return replace(_saved_model(path), doubts=_beside_checkpoints(path, prefixes))
    if prefixes:
        source = _chosen(prefixes, folder)
        # Repositories often hold a frozen graph, and of its checkpoint only the small files.
        lacks_data = not any(map(is_whole, prefixes))
        if lacks_data and source.graph and not has_variables(source.graph):
            return replace(source, weights=None, doubts=())
        return source
    metas = [path for path in files_in(folder) if is_meta(path) and path not in ignored]
    graphs = _graph_files(folder, ignored) or metas
    if len(graphs) > 1:
        raise steps.ambiguous(folder, [str(path) for path in graphs])
    return Source(graphs[0], None, folder, _name(prefix_of(graphs[0]))) if graphs else None


def _beside_checkpoints(saved_model: Path, prefixes: list[str]) -> tuple[Doubt, ...]:
    latest = steps.last_of_each_run([prefix for prefix in prefixes if is_whole(prefix)])
    meant = {str(saved_model): "the SavedModel"} | {prefix: stem_of(prefix) for prefix in latest}
    answers = [Alternative.of(words, {"checkpoint": path}) for path, words in meant.items()]
    text = "A checkpoint lies beside the SavedModel, and may hold other weights."
    return (Doubt.between("checkpoint", text, answers),) if latest else ()


def _result_files(folder: Path) -> set[Path]:
    """Returns the files of a result that tfzoo wrote into this folder, or into its parent."""
    manifests = {root: Manifest.read(root / MANIFEST) for root in (folder, folder.parent)}
    return {root / file.path for root, each in manifests.items() if each for file in each.files}


def _graph_files(folder: Path, ignored: set[Path]) -> list[Path]:
    """Returns the binary graphs, or else the text ones. A label map has no nodes."""
    files = [path for path in files_in(folder) if path not in ignored]
    return [path for path in files if path.suffix == ".pb"] or [
        path for path in files if path.suffix == ".pbtxt" and b"node" in head(path, 256)
    ]


def _chosen(prefixes: list[str], folder: Path) -> Source:
    choice = steps.choose(prefixes, folder)
    return replace(_checkpoint(choice.prefix), doubts=choice.doubts)


def _checkpoint(prefix: str) -> Source:
    folder = folder_of(prefix)
    return Source(_graph_for(prefix, folder), prefix, folder, _name(prefix))


def _graph_for(prefix: str, folder: Path) -> Path | None:
    if Path(f"{prefix}.meta").is_file():
        return Path(f"{prefix}.meta")
    if folder.name == "variables":
        for name in _SAVED_MODELS:
            if (folder.parent / name).is_file():
                return folder.parent / name
    run = _run_name(prefix)
    metas = [p for p in files_in(folder) if is_meta(p) and _run_name(prefix_of(p)) == run]
    if metas:
        return metas[-1]
    if (folder / "graph.pbtxt").is_file():
        return folder / "graph.pbtxt"
    graphs = _graph_files(folder, _result_files(folder))
    return graphs[0] if len(graphs) == 1 else None


def _graph_file(path: Path, needs_weights: bool) -> Source:
    """Returns a graph with the weights beside it, unless it is frozen."""
    source, prefixes = Source(path, None, path.parent, path.stem), checkpoints_in(path.parent)
    if not prefixes or not (needs_weights or has_variables(path)):
        return source
    try:
        return _with_weights(source, prefixes)
    except TfzooError:  # the outputs may need no variable; if they do, that is reported
        return source


def _with_weights(source: Source, prefixes: list[str]) -> Source:
    if not prefixes:
        return source
    choice = steps.choose(prefixes, source.folder, source.graph)
    return replace(source, weights=choice.prefix, doubts=choice.doubts)


def _saved_model(path: Path) -> Source:
    prefixes = checkpoints_in(path.parent / "variables")
    return Source(path, prefixes[0] if prefixes else None, path.parent, path.parent.name)


def _keras_model(path: Path) -> Source:
    stem = keras_files.stem_of(path)
    name = path.parent.name if stem == "model" else stem
    if keras_files.has_only_weights(path):
        return Source(keras_files.description_beside(path), str(path), path.parent, name)
    return Source(path, None, path.parent, name)


def _keras_model_in(folder: Path) -> Source | None:
    found = [path for path in files_in(folder) if keras_files.is_keras_file(path)]
    found = found or [path for path in files_in(folder) if is_tensorflow_js(path)]
    if len(found) > 1:
        raise steps.ambiguous(folder, [str(path) for path in found])
    return _keras_model(found[0]) if found else None


def _run_name(prefix: str) -> str:
    return re.sub(r"-\d+$", "", stem_of(prefix))


def _name(prefix: str) -> str:
    """Returns a name for the result's folder; "model.ckpt" and the like say nothing."""
    stem = re.sub(r"\.(ckpt|pb|pbtxt)$", "", _run_name(prefix))
    return folder_of(prefix).name if stem in ("", "model", "variables") else stem
