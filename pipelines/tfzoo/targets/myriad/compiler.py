"""Intel's Myriad compiler, run in its toolchain, with its work cached by content."""

import json
import re
import struct
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfzoo.cache import Cache
from tfzoo.config.schema import Config
from tfzoo.errors import TfzooError
from tfzoo.targets.myriad import compile_script
from tfzoo.targets.myriad.options import MyriadOptions
from tfzoo.targets.myriad.toolchain import COMPILER

_BLOB = "model.blob"
_MAGIC = b"\x7felf"
_MOST_SHAVES, _MOST_SLICES, _MOST_STREAMS = 16, 19, 3
# The pass that runs copies beside the convolution engine takes minutes on a large part.
NO_OVERLAP = {"MYRIAD_HW_INJECT_STAGES": "NO"}
_WITHOUT_DEVICE = {
    "VPU_MYRIAD_PLATFORM": "VPU_MYRIAD_2480",
    # The plugin gives up on a device at once when this is invalid. It would otherwise search
    # for five seconds, and boot any stick that it finds.
    "MYRIAD_DEVICE_CONNECT_TIMEOUT": "-1",
}


class Refusal(TfzooError):
    """The compiler made no blob of this IR."""


class OutOfTime(Refusal):
    pass


def device_options(target: MyriadOptions) -> dict[str, str]:
    shaves, streams = target.shaves, target.streams
    slices = shaves if target.cmx_slices is None else target.cmx_slices
    if not 1 <= streams <= _MOST_STREAMS:
        raise TfzooError(f"target.streams is {streams}. Choose 1 to {_MOST_STREAMS}.")
    if not 1 <= shaves <= _MOST_SHAVES // streams:
        raise TfzooError(
            f"target.shaves is {shaves}, but the device's {_MOST_SHAVES} shaves are shared by "
            f"{streams} stream(s). Choose 1 to {_MOST_SHAVES // streams}."
        )
    if not shaves <= slices <= _MOST_SLICES // streams:
        raise TfzooError(
            f"target.cmx_slices is {slices}, but each shave needs one, and the device has "
            f"{_MOST_SLICES} for {streams} stream(s). Choose {shaves} to {_MOST_SLICES // streams}."
        )
    return {
        "MYRIAD_NUMBER_OF_SHAVES": str(shaves),
        "MYRIAD_NUMBER_OF_CMX_SLICES": str(slices),
        "MYRIAD_THROUGHPUT_STREAMS": str(streams),
        # Left on, this takes any first axis that all ports share for a batch of separate items.
        "MYRIAD_DETECT_NETWORK_BATCH": "NO",
    }


def describe(blob: bytes) -> dict[str, int]:
    """From the header that follows the blob's ELF header."""
    stages, _, _, _, scratch, slices, shaves = struct.unpack_from("<7I", blob, 52 + 6 * 4)
    return {
        "blob_bytes": len(blob),
        "stages": stages,
        "scratch_bytes": scratch,
        "shaves": shaves,
        "cmx_slices": slices,
    }


class Compiler:
    def __init__(self, config: Config) -> None:
        self._cache = Cache(config.cache)
        target = MyriadOptions.of(config.target)
        self._options = device_options(target) | _WITHOUT_DEVICE
        self._seconds = target.compile_seconds
        self._overlap_stages = target.overlap_stages

    def compile(self, xml: Path, u8_inputs: Sequence[str] = ()) -> bytes:
        """The blob of an IR v10. Only a first, quick compile tells how many stages it has."""
        blob = self._cached(xml, u8_inputs, NO_OVERLAP)
        if describe(blob)["stages"] > self._overlap_stages:
            return blob
        return self._cached(xml, u8_inputs, {})

    def _cached(self, xml: Path, u8_inputs: Sequence[str], options: dict[str, str]) -> bytes:
        """A refusal is cached too; a crash or a time-out is not."""
        request = {"options": self._options | options, "u8_inputs": sorted(u8_inputs)}
        files = (xml, xml.with_suffix(".bin"), Path(compile_script.__file__))
        key = [COMPILER.packages, request, *map(self._cache.digest, files)]
        entry = self._cache.entry("blobs", key, lambda folder: self._run(xml, request, folder))
        if "refusal" in entry.data:
            raise Refusal(entry.data["refusal"])
        return (entry.folder / _BLOB).read_bytes()

    def _run(self, xml: Path, request: dict[str, Any], folder: Path) -> dict[str, str]:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            # Isolated, so that the script's neighbours cannot shadow the toolchain's modules.
            arguments = ["-I", compile_script.__file__, str(xml), scratch, json.dumps(request)]
            try:
                done = COMPILER.run(arguments, self._seconds)
            except subprocess.TimeoutExpired as error:
                limit = f"{self._seconds:g} s (target.compile_seconds)"
                raise OutOfTime(f"the compiler passed its time limit of {limit}") from error
            made = [path.read_bytes() for path in Path(scratch).glob("*.blob")]
        if compile_script.STARTED not in done.stdout:
            raise TfzooError(
                f"The Myriad compiler does not start: {done.stdout.strip()[-300:]}\n"
                f"Delete {COMPILER.folder}, and it will be set up again."
            )
        if done.returncode:
            raise Refusal(f"the compiler crashed with exit code {done.returncode}")
        if made and _MAGIC in made[0]:
            blob = made[0][made[0].index(_MAGIC) :]
            if len(blob) < struct.unpack_from("<I", blob, 52 + 4)[0]:
                raise TfzooError(f"The blob was cut short. Make room on the disk of {folder}.")
            (folder / _BLOB).write_bytes(blob)
            return {}
        message = done.stdout.rpartition(compile_script.REFUSED)[2].strip()
        if compile_script.NO_DEVICE in message or not message:
            raise TfzooError(f"The blob could not be saved. Make room on the disk of {folder}.")
        message = re.sub(r"\S*/\S+\.[ch]pp:\d+ ?", "", message)  # places in Intel's source
        return {"refusal": f"the compiler refused it: {message[:400]}"}
