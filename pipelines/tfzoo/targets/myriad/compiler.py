"""Intel's Myriad compiler, run in its toolchain, with its work cached by content."""

import json
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfzoo.config.schema import Config
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.storage.cache import Cache
from tfzoo.targets.myriad import compile_script
from tfzoo.targets.myriad.stage_names import CompiledLayers, read_graph
from tfzoo.targets.toolchain import Toolchain
from tfzoo_runtime.blob.file import SIGNATURE, BlobError, read_header
from tfzoo_runtime.errors import TfzooError

COMPILER = Toolchain(
    "myriad",
    ("openvino==2021.4.2",),
    self_test="from openvino.inference_engine import IECore; IECore().get_versions('MYRIAD')",
)
_BLOB = "model.blob"
_OUT_OF_MEMORY = ("bad_alloc", "Cannot allocate memory", "MemoryError")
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


class NoVerdict(Refusal):
    """The compiler did not finish. Another run may, so nothing that follows from it is cached."""


class OutOfTime(NoVerdict):
    pass


@dataclass(frozen=True)
class Compiled:
    blob: bytes
    options: dict[str, str]  # those that a device's plugin needs, to compile the same blob
    layers: CompiledLayers


def device_options(target: MyriadOptions) -> dict[str, str]:
    shaves, slices, streams = target.shaves, target.slices, target.streams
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


class Compiler:
    def __init__(self, config: Config) -> None:
        self._cache = Cache(config.cache)
        target = MyriadOptions.of(config.target)
        self._options = device_options(target)
        self.cmx_slices = target.slices
        self._seconds = target.compile_seconds
        self._overlap_stages = target.overlap_stages
        self.left_unfinished = False  # whether a run crashed or ran out of time
        self.on_start: Callable[[], None] = lambda: None  # is called before each run

    def compile(
        self, xml: Path, u8_inputs: Sequence[str], options: dict[str, str], overlap: bool = True
    ) -> Compiled:
        """Compiles an IR v10. Only a first, quick compile tells how many stages it has."""
        options = self._options | options
        quick = self._cached(xml, u8_inputs, options | NO_OVERLAP)
        if not overlap or read_header(quick.blob).stage_count > self._overlap_stages:
            return quick
        try:
            return self._cached(xml, u8_inputs, options)
        except Refusal:
            return quick

    def _cached(self, xml: Path, u8_inputs: Sequence[str], options: dict[str, str]) -> Compiled:
        """Only the compiler's own verdicts are cached: a blob, or its reason to make none."""
        request = {"options": options | _WITHOUT_DEVICE, "u8_inputs": sorted(u8_inputs)}
        files = (xml, xml.with_suffix(".bin"), Path(compile_script.__file__))
        key = [COMPILER.packages, request, *map(self._cache.digest, files)]
        try:
            entry = self._cache.entry("blobs", key, lambda folder: self._run(xml, request, folder))
        except NoVerdict:
            self.left_unfinished = True
            raise
        if "refusal" in entry.data:
            raise Refusal(entry.data["refusal"])
        return Compiled((entry.folder / _BLOB).read_bytes(), options, entry.data["layers"])

    def _run(self, xml: Path, request: dict[str, Any], folder: Path) -> dict[str, Any]:
        self.on_start()
        with tempfile.TemporaryDirectory(dir=folder.resolve()) as scratch:
            graph = Path(scratch, "stages.dot")
            done = self._start(xml, scratch, request | {"graph": str(graph)})
            # The graph is written even after a refusal, and a half-built one may crash the writer.
            if -done.returncode in (signal.SIGABRT, signal.SIGSEGV) and graph.exists():
                graph.unlink()
                done = self._start(xml, scratch, request | {"graph": None})
            dot = graph.read_text("utf-8", "replace") if graph.exists() else ""
            made = [path.read_bytes() for path in Path(scratch).glob("*.blob")]
        _check_ending(done)
        if made and SIGNATURE in made[0]:
            blob = made[0][made[0].index(SIGNATURE) :]
            try:
                read_header(blob)
            except BlobError as error:
                raise TfzooError(
                    f"The blob was cut short. Make room on the disk of {folder}."
                ) from error
            (folder / _BLOB).write_bytes(blob)
            return {"layers": read_graph(dot)}
        message = done.stdout.rpartition(compile_script.REFUSED)[2].strip()
        if compile_script.NO_DEVICE in message or not message:
            raise TfzooError(f"The blob could not be saved. Make room on the disk of {folder}.")
        message = re.sub(r"\S*/\S+\.[ch]pp:\d+ ?", "", message)  # places in Intel's source
        return {"refusal": f"the compiler refused it: {message[:400]}"}

    def _start(
        self, xml: Path, scratch: str, request: dict[str, Any]
    ) -> subprocess.CompletedProcess[str]:
        # Isolated, so that the script's neighbours cannot shadow the toolchain's modules.
        script = ["-I", compile_script.__file__]
        try:
            arguments = [*script, str(xml.resolve()), scratch, json.dumps(request)]
            return COMPILER.run(arguments, self._seconds)
        except subprocess.TimeoutExpired as error:
            limit = f"{self._seconds:g} s (target.compile_seconds)"
            raise OutOfTime(f"the compiler passed its time limit of {limit}") from error


def _check_ending(done: subprocess.CompletedProcess[str]) -> None:
    """Raises where the compiler's process did not come to a verdict."""
    stopped = -done.returncode in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    if stopped or any(sign in done.stdout for sign in _OUT_OF_MEMORY):
        raise TfzooError(
            "The Myriad compiler was killed, or ran out of memory. Run this again, if need be "
            "with fewer jobs at once or more memory."
        )
    if compile_script.STARTED not in done.stdout:
        raise TfzooError(
            f"The Myriad compiler does not start: {done.stdout.strip()[-300:]}\n"
            f"Delete {COMPILER.folder}, and it will be set up again."
        )
    if done.returncode:
        raise NoVerdict(f"the compiler crashed with exit code {done.returncode}")
