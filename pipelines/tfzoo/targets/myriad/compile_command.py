"""The commands that compile a result's device parts by hand, where tfzoo has no compiler."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from tfzoo.targets.myriad.report import DevicePart
from tfzoo_runtime.chain import stored_parts

# Without it, 2022.3 fails for want of a device to boot. 2021.4 does not know the key.
_NO_BOOT = {"MYRIAD_ENABLE_MX_BOOT": "NO"}


def compile_commands(parts: Sequence[DevicePart], recipe: dict[str, Any]) -> list[str]:
    """Returns a line of shell for each part, for the `compile_tool` of OpenVINO 2022.3."""
    options = {each["model"]: each.get("myriad_options", {}) for each in stored_parts(recipe)}
    return [_command(part, options[part.model]) for part in parts]


def _command(part: DevicePart, options: Mapping[str, str]) -> str:
    stem = PurePath(part.model).stem
    lines = shlex.join(f"{key} {value}" for key, value in {**options, **_NO_BOOT}.items())
    in_bytes = [f"{port.name}:U8" for port in part.inputs if port.dtype == "uint8"]
    types = ["-ip", "U8" if len(in_bytes) == len(part.inputs) else "FP16", "-op", "FP16"]
    if 0 < len(in_bytes) < len(part.inputs):
        types += ["-iop", ",".join(in_bytes)]
    return (
        f"printf '%s\\n' {lines} > {stem}.conf && compile_tool -d MYRIAD -m {part.model} "
        f"-c {stem}.conf {shlex.join(types)} -o {stem}.blob"
    )
