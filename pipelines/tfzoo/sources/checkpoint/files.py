"""What a file is, judged from a few of its bytes."""

from pathlib import Path

from tfzoo.errors import TfzooError

FOOTER_BYTES = 48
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


def damaged(path: Path, why: str) -> TfzooError:
    return TfzooError(f"{path} is damaged: {why}. Copy or download the checkpoint again.")


def not_tensorflow_1(path: Path, kind: str) -> TfzooError:
    return TfzooError(
        f"{path} is {kind}, not a TensorFlow 1 checkpoint. Load it with the code that made it, "
        "export a SavedModel, and give that to OpenVINO's ovc."
    )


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
