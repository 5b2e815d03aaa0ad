"""Unpacking tar and zip archives. Only plain files are written, and only inside the folder."""

import errno
import lzma
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from tfzoo.display import console
from tfzoo.sources.download.large_zips import true_members
from tfzoo_runtime.errors import TfzooError

MAX_MEMBERS = 100_000
_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")
_MAGIC = (b"PK\x03\x04", b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_CHUNK = 1 << 20
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError),
    *(KeyError, ValueError, RuntimeError),  # a dead link; a bad name; a password or new method
)
_Members = Iterator[tuple[str, int, IO[bytes]]]


def is_archive(file: Path) -> bool:
    if not file.is_file() or file.suffix == ".keras":  # a zip, which is read as it is
        return False
    with file.open("rb") as stream:
        head = stream.read(262)
    return file.suffix.lower() in _SUFFIXES or head.startswith(_MAGIC) or head[257:] == b"ustar"


def unpack(archive: Path, folder: Path, max_gb: float) -> None:
    name = archive.name
    with archive.open("rb") as stream:
        head = stream.read(64)
    if head.startswith(b"version https://git-lfs"):
        raise TfzooError(f"{name} is a Git LFS pointer, not the archive. Run `git lfs pull`.")
    members = _zip_members(archive) if head.startswith(b"PK") else _tar_members(archive)
    total = 0
    try:
        with console.progress(description="unpack", unit="B", unit_scale=True) as bar:
            for member, size, content in members:
                _limit(total + size, max_gb)
                file = folder / _inside(member)
                file.parent.mkdir(parents=True, exist_ok=True)
                with file.open("wb") as written:
                    while chunk := content.read(_CHUNK):
                        total += len(chunk)  # a zip may hold more than it states
                        _limit(total, max_gb)
                        bar.update(written.write(chunk))
    except TfzooError as error:
        raise TfzooError(f"{name} is refused: {error}.") from None
    except _DAMAGE as error:
        if isinstance(error, OSError) and _is_local_trouble(error):
            raise
        reason = str(error).partition("\n")[0].rstrip(":")
        raise TfzooError(
            f"{name} is cut short, damaged, or no tar or zip archive ({reason}). Fetch it again, "
            "or unpack it by hand (`zip -FF` mends bad headers) and give checkpoint=FOLDER."
        ) from error


def _is_local_trouble(error: OSError) -> bool:
    """Returns whether this machine is at fault, and not the archive's content or its names."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


def _inside(member: str) -> PurePosixPath:
    path = PurePosixPath(member.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:", member):
        raise TfzooError(f"its member '{member}' would land outside its folder. Do not trust it")
    return path


def _limit(size: int, max_gb: float) -> None:
    if size > max_gb * 1e9:
        raise TfzooError(
            f"it unpacks to more than {max_gb:g} GB. If so meant, raise download.max_gb"
        )


def _count(number: int) -> None:
    if number > MAX_MEMBERS:
        raise TfzooError(f"it has over {MAX_MEMBERS:,} members. Pack the checkpoint alone")


def _zip_members(archive: Path) -> _Members:
    with archive.open("rb") as stream, zipfile.ZipFile(stream) as opened:
        _count(len(opened.infolist()))
        for stated, member in zip(opened.infolist(), true_members(opened, stream), strict=True):
            if not member.is_dir() and not _is_litter(member.filename):
                with opened.open(member) as content:
                    yield member.filename, stated.file_size, content


def _tar_members(archive: Path) -> _Members:
    with tarfile.open(archive) as opened:
        for number, member in enumerate(opened, 1):
            _count(number)
            name = _inside(member.name)
            original = member
            if member.issym() or member.islnk():  # unpacked as a copy of what it points to
                original = opened.getmember(_link_target(name, member))
            if original.isfile() and not _is_litter(member.name):
                content = opened.extractfile(original)
                assert content
                yield member.name, original.size, content
        # The compression's own checksum comes after the last member, and its padding.
        assert opened.fileobj
        opened.fileobj.read(16 * _CHUNK)


def _link_target(name: PurePosixPath, link: tarfile.TarInfo) -> str:
    base = name.parent if link.issym() else PurePosixPath()
    target = posixpath.normpath(base / link.linkname)
    if target.startswith(("/", "../")) or target == "..":
        raise TfzooError(f"its link '{link.name}' points outside its folder. Do not trust it")
    return f"./{target}" if link.name.startswith("./") else target


def _is_litter(member: str) -> bool:
    """Returns whether macOS added the member, as it adds `._model.meta` for `model.meta`."""
    return _inside(member).name.startswith("._")
