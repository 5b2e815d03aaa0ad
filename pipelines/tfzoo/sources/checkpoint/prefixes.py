"""How the files in a folder group into checkpoints.

A prefix is what a checkpoint's file names share. It is a string, as a path would drop the "/" of
an empty stem.
"""

import re
from pathlib import Path

from tfzoo.sources.checkpoint.files import is_meta, is_table

_MEMBER = re.compile(r"(\.meta|\.index|\.data-\d{5}-of-\d{5}|-\d{5}-of-\d{5})$")
_V1_SHARD = re.compile(r"(-\d{5}-of-\d{5})?")


def files_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        return []
    # "._" files are the resource forks that macOS adds to archives.
    return sorted(p for p in folder.iterdir() if p.is_file() and not p.name.startswith("._"))


def prefix_of(path: Path | str) -> str:
    return _MEMBER.sub("", str(path))


def folder_of(prefix: str) -> Path:
    return Path(f"{prefix}.index").parent


def stem_of(prefix: str) -> str:
    return Path(f"{prefix}.index").name.removesuffix(".index")


def weight_files(prefix: str) -> list[Path]:
    stem = stem_of(prefix)
    return [p for p in files_in(folder_of(prefix)) if prefix_of(p.name) == stem and not is_meta(p)]


def v1_shards(prefix: str) -> list[Path]:
    stem = stem_of(prefix)
    return [
        path
        for path in files_in(folder_of(prefix))
        if path.name.startswith(stem) and _V1_SHARD.fullmatch(path.name[len(stem) :])
    ]


def is_whole(prefix: str) -> bool:
    """Returns whether there is both an index and data, or else a single-file checkpoint."""
    return len(weight_files(prefix)) > 1 or bool(v1_shards(prefix))


def checkpoints_in(folder: Path) -> list[str]:
    """Returns the prefixes that have weights. A missing file is reported on reading."""
    files = files_in(folder)
    metas = {prefix_of(path) for path in files if is_meta(path)}
    return sorted(
        {
            prefix_of(path)
            for path in files
            if not is_meta(path)
            and (_MEMBER.search(path.name) or str(path) in metas or is_table(path))
        }
    )
