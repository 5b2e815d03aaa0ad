"""Chooses among the checkpoints of one folder."""

import re
from pathlib import Path
from typing import NamedTuple

from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.sources.checkpoint.prefixes import is_whole, prefix_of, stem_of
from tfzoo_runtime.errors import TfzooError, listing

STATE_FILE = "checkpoint"
_LAST_NUMBER = re.compile(r"(.*?)(\d+)(\D*)")
_STEP = re.compile(r"(?:ckpt|step|iter|-)[-_]?(\d+)(?:\.ckpt)?$")
_LAST_SAVED = re.compile(r"""^\s*model_checkpoint_path\s*:\s*(["'])(.*?)\1""", re.MULTILINE)


class CheckpointChoice(NamedTuple):
    prefix: str
    doubts: tuple[Doubt, ...] = ()


def step_of(prefix: str) -> int | None:
    """Returns the training step, where the checkpoint's name gives one."""
    found = _STEP.search(stem_of(prefix))
    return int(found[1]) if found else None


def choose(prefixes: list[str], folder: Path, graph: Path | None = None) -> CheckpointChoice:
    """Returns the one that the `checkpoint` file names, as TensorFlow does, or else the last.

    `graph` is the graph that the user named, which an answer to a doubt must keep.
    """
    if len(prefixes) == 1:
        return CheckpointChoice(prefixes[0])
    whole = [prefix for prefix in prefixes if is_whole(prefix)] or prefixes
    last_saved = _last_saved(folder)
    named = [prefix for prefix in prefixes if last_saved and _names(last_saved, prefix)]
    if named and named[0] in whole:
        taken, why = named[0], "which the `checkpoint` file names"
    else:
        # A file that names a missing step still says which run is meant.
        meant_run = _run(prefix_of(re.split(r"[/\\]", last_saved or "")[-1]))
        candidates = [prefix for prefix in whole if _run(stem_of(prefix)) == meant_run] or whole
        taken, why = _last_step(candidates, folder), "the last step that has all of its files"

    same_run = [prefix for prefix in prefixes if _run(stem_of(prefix)) == _run(stem_of(taken))]
    highest = max(same_run, key=_number)
    if _number(highest) > _number(taken):
        rival = f"{stem_of(highest)} has a higher step"
    elif last_saved is not None and taken not in named:
        rival = "the `checkpoint` file names " + (f"'{last_saved}'" if last_saved else "nothing")
    else:
        return CheckpointChoice(taken)
    text = f"The weights could be those of {stem_of(taken)}, {why}, but {rival}."
    also = {"model.graph": str(graph)} if graph else {}
    meant = dict.fromkeys(prefix for prefix in (taken, highest) if prefix in whole)
    answers = [Alternative.of(stem_of(prefix), {"checkpoint": prefix} | also) for prefix in meant]
    return CheckpointChoice(taken, (Doubt.between("checkpoint", text, answers),))


def ambiguous(folder: Path, candidates: list[str]) -> TfzooError:
    return TfzooError(
        f"{folder} holds several models: {listing(candidates, 10)}. Give the path of one of them."
    )


def last_of_each_run(prefixes: list[str]) -> list[str]:
    return sorted({_run(stem_of(each)): each for each in sorted(prefixes, key=_number)}.values())


def _last_step(prefixes: list[str], folder: Path) -> str:
    last, *others = last_of_each_run(prefixes)
    if others:
        raise ambiguous(folder, [last, *others])
    return last


def _run(stem: str) -> str:
    """Returns what the names of all steps of one training run have in common."""
    numbered = _LAST_NUMBER.fullmatch(stem)
    return f"{numbered[1]}#{numbered[3]}" if numbered else stem


def _number(prefix: str) -> int:
    numbered = _LAST_NUMBER.fullmatch(stem_of(prefix))
    return int(numbered[2]) if numbered else 0


def _last_saved(folder: Path) -> str | None:
    """Returns the path in the `checkpoint` file: empty if it has none, None without the file."""
    state = folder / STATE_FILE
    if not state.is_file():
        return None
    found = _LAST_SAVED.findall(state.read_text(encoding="utf-8-sig", errors="replace"))
    return found[-1][1] if found else ""


def _names(written: str, prefix: str) -> bool:
    """Returns whether a path from any machine ends in the checkpoint's name."""
    stem = stem_of(prefix)
    raw = stem.encode(errors="surrogateescape")
    escaped = "".join(chr(byte) if byte < 128 else f"\\{byte:03o}" for byte in raw)  # as protobuf
    endings = tuple(separator + name for separator in "/\\" for name in (stem, escaped))
    return f"/{prefix_of(written.strip())}".endswith(endings)
