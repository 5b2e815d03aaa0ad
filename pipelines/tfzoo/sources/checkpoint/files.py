"""What a file is, judged without parsing it."""

import mmap
import re
from pathlib import Path

from tfzoo_runtime.errors import TfzooError

GRAPH_ASSET = "trainable_graph.meta"  # a copy of the graph, in a SavedModel's assets
FOOTER_BYTES = 48
# A node's `op` field, in a binary graph or in a text one.
_VARIABLE_OP = re.compile(
    rb"""\x12(\x08Variable|\x0aVariableV2|\x0bVarHandleOp)|op *: *["']Var(iable|HandleOp)"""
)
_TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")


def head(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def is_meta(path: Path) -> bool:
    return path.name.endswith(".meta")  # a file named just ".meta" has no suffix


def is_table(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size < FOOTER_BYTES:
        return False
    with path.open("rb") as file:
        file.seek(-len(_TABLE_MAGIC), 2)
        return file.read() == _TABLE_MAGIC


def has_variables(graph: Path) -> bool:
    """Returns whether a graph file needs weights, without parsing it."""
    if not graph.stat().st_size:
        return False
    with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        place = data.find(b"Var")  # many times faster than the pattern's own search
        while place >= 0:
            if _VARIABLE_OP.search(data[max(place - 16, 0) : place + 16]):
                return True
            place = data.find(b"Var", place + 1)
    return False


def damaged(path: Path, why: str) -> TfzooError:
    return TfzooError(f"{path} is damaged: {why}. Copy or download the checkpoint again.")


def require_content(path: Path) -> None:
    """Refuses the stand-ins that a failed copy or clone leaves in a file's place."""
    if not path.is_file():
        raise TfzooError(f"{path} is missing. Put all of the checkpoint's files in one folder.")
    start = head(path, 64)
    if not start:
        raise damaged(path, "it is empty")
    if start.startswith(b"version https://git-lfs"):
        raise TfzooError(
            f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its clone."
        )
