"""Zips whose sizes and offsets have wrapped around, mostly at 16 bits in place of 32."""

import random
import struct
import zipfile
import zlib

import pytest

from tests.sources.download.test_archives import unpack
from tfzoo import TfzooError
from tfzoo.sources.download import archives, large_zips

WRAP = 1 << 16
NOISE = random.Random(0).randbytes(3 * WRAP + 77)


def write_wrapped(stream, members, wrap, level):
    """Writes as macOS does, with sizes after the data. A member is a list of chunks."""
    directory = b""
    for name, chunks in members.items():
        start, crc, size, method = stream.tell(), 0, 0, 0 if level is None else 8
        common = struct.pack("<5H", 20, 8, method, 0, 33)
        stream.write(b"PK\3\4" + common + bytes(12) + struct.pack("<2H", len(name), 0))
        stream.write(name.encode())
        data_start, packer = stream.tell(), zlib.compressobj(level or 0, wbits=-15)
        for chunk in chunks:
            crc, size = zlib.crc32(chunk, crc), size + len(chunk)
            stream.write(packer.compress(chunk) if method else chunk)
        stream.write(packer.flush() if method else b"")
        sizes = struct.pack("<3I", crc, (stream.tell() - data_start) % wrap, size % wrap)
        stream.write(b"PK\7\x08" + sizes)
        directory += b"PK\1\2\x15\3" + common + sizes
        directory += struct.pack("<5H2I", len(name), 0, 0, 0, 0, 0, start % wrap) + name.encode()
    ending = struct.pack(
        "<4H2IH", 0, 0, *[len(members)] * 2, len(directory), stream.tell() % wrap, 0
    )
    stream.write(directory + b"PK\5\6" + ending)


@pytest.fixture
def wrapped(tmp_path, monkeypatch):
    def pack(files, level):
        with (tmp_path / "packed").open("wb") as stream:
            write_wrapped(stream, {name: [data] for name, data in files.items()}, WRAP, level)
        return (tmp_path / "packed").read_bytes()

    monkeypatch.setattr(large_zips, "WRAP", WRAP)
    return pack


@pytest.mark.parametrize("level", [None, 6])
@pytest.mark.parametrize(
    "files",
    [
        {"index": b"i", "data": NOISE, "meta": b"m" * 999},
        {"one": NOISE, "empty": b"", "two": NOISE[::-1]},
        {str(n): NOISE[n * 9000 :][:30_000] for n in range(8)},
        {"zeros": bytes(5 * WRAP + 1), "after": b"a"},
    ],
    ids=["one large", "two large", "many small", "large once unpacked"],
)
def test_every_member_comes_out_whole(tmp_path, wrapped, files, level):
    assert unpack(tmp_path, wrapped(files, level)) == files


@pytest.mark.parametrize("level", [None, 6])
def test_damage_past_the_stated_size_is_noticed(tmp_path, wrapped, level):
    data = bytearray(wrapped({"data": NOISE}, level))
    data[2 * WRAP + 5000] ^= 1
    with pytest.raises(TfzooError, match="damaged"):
        unpack(tmp_path, data)


def test_the_limit_holds_for_the_true_size(tmp_path, wrapped):
    with pytest.raises(TfzooError, match=r"download\.max_gb"):
        unpack(tmp_path, wrapped({"zeros": bytes(100 * WRAP + 1)}, 6), max_gb=0.001)


@pytest.mark.slow
def test_a_zip_that_really_passes_4_gib(tmp_path):
    archive, chunks = tmp_path / "large.zip", [NOISE] * 22_000
    try:
        with archive.open("wb") as stream:
            write_wrapped(stream, {"index": [b"i"], "data": chunks, "meta": [b"m"]}, 1 << 32, 0)
        with zipfile.ZipFile(archive) as plain, pytest.raises(zipfile.BadZipFile):
            plain.read("index")
        archives.unpack(archive, tmp_path, max_gb=5)
        assert (tmp_path / "data").stat().st_size == len(NOISE) * len(chunks) > 1 << 32
        assert (tmp_path / "index").read_bytes() + (tmp_path / "meta").read_bytes() == b"im"
    finally:
        archive.unlink()
        (tmp_path / "data").unlink(missing_ok=True)
