"""The verb `parity`, which both commands have."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict

from tfzoo_runtime.model import EMULATOR
from tfzoo_runtime.parity import RUNS, Parity, check_parity

SUMMARY = "Run a result on a device, compare it with its stored outputs, and time it."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the result's folder")
    add_device(parser)
    parser.add_argument("--runs", type=int, default=RUNS, help=f"the most timed calls ({RUNS})")
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        help="MYRIAD for a stick, OAK, emulator, or another device of OpenVINO; by default the CPU",
    )


def run(arguments: argparse.Namespace) -> int:
    found = check_parity(arguments.folder, arguments.device, arguments.runs)
    print(json.dumps(asdict(found), indent=1) if arguments.json else "\n".join(_lines(found)))
    return int(found.verdict == "failed")


def _lines(found: Parity) -> list[str]:
    is_emulated = found.device.lower() == EMULATOR
    caveat = "; this is the emulator's speed, and says nothing of a device's" if is_emulated else ""
    estimate = []
    if found.estimate:
        caveat, estimate = ", with USB and any host parts", [f"Estimate {found.estimate.summary}"]
    return [
        f"Parity   {found.verdict} on {found.device}, against {found.reference} "
        f"(tolerance {found.tolerance:g})",
        *(f"           {check.tensor} {check.detail}" for check in found.outputs),
        f"Latency  median {found.median_ms:,.2f} ms, 95th percentile {found.p95_ms:,.2f} ms, "
        f"over {found.runs} call{'s' * (found.runs > 1)}{caveat}",
        *estimate,
        f"Loading  {found.load_seconds:.2f} s",
    ]
