"""Reads zips that pass 4 GiB without Zip64, as macOS's Archive Utility writes them.

Their sizes and offsets have wrapped around at 32 bits. The true ones follow from where the members
lie in the file, and each member's CRC then proves them.
"""

import sys
from itertools import pairwise
from typing import IO
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

WRAP = 1 << 32
_SIGNATURE = b"PK\x03\x04"
_HEADER_BYTES = 30  # of a member's own header, up to its name


def true_members(archive: ZipFile, stream: IO[bytes]) -> list[ZipInfo]:
    """Returns the members of any zip, so that `archive.open` reads each to its real end."""
    listed = archive.infolist()
    members = [_copy(member) for member in listed]
    # zipfile takes what the offsets have lost for a stub before the first member.
    if members and min(member.header_offset for member in members) >= WRAP:
        _unwrap(members, stream, archive.start_dir)
    for member in members:
        # A compressed stream marks its own end, and may pass 4 GiB even in a small file.
        stored = member.compress_type == ZIP_STORED
        member.file_size = member.compress_size if stored else sys.maxsize
    return members


def _copy(member: ZipInfo) -> ZipInfo:
    """Returns a copy without the bounds that zipfile has worked out from the stated offsets."""
    copy = ZipInfo(member.orig_filename)
    for name in ("filename", "flag_bits", "compress_type", "compress_size", "CRC", "header_offset"):
        setattr(copy, name, getattr(member, name))
    return copy


def _unwrap(members: list[ZipInfo], stream: IO[bytes], end: int) -> None:
    earliest = 0
    for member in members:
        first_candidate = earliest + (member.header_offset - earliest) % WRAP
        candidates = range(first_candidate, end, WRAP)
        start = next((place for place in candidates if _is_header(stream, place)), None)
        if start is None:
            raise BadZipFile(f"{member.filename} is not where it is listed")
        member.header_offset = start
        earliest = start + _HEADER_BYTES + member.compress_size
    starts = [member.header_offset for member in members]
    for member, (start, following) in zip(members, pairwise([*starts, end]), strict=True):
        unaccounted = following - start - _HEADER_BYTES - member.compress_size
        member.compress_size += unaccounted // WRAP * WRAP


def _is_header(stream: IO[bytes], place: int) -> bool:
    stream.seek(place)
    return stream.read(len(_SIGNATURE)) == _SIGNATURE
