"""What a Myriad result's folder gets for its user: an archive, programs and a README section."""

from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.display import templates
from tfzoo.lowering.myriad.options import MyriadOptions
from tfzoo.records.converted import Converted
from tfzoo.records.plain import from_json
from tfzoo.targets.base import Usage
from tfzoo.targets.myriad import archive
from tfzoo.targets.myriad.compile_command import compile_commands
from tfzoo.targets.myriad.report import DevicePart, single_blob
from tfzoo_runtime import oak
from tfzoo_runtime.companions import ARCHIVE
from tfzoo_runtime.model import Description

_TEMPLATES = Path(__file__).parent / "templates"


def write_usage(model: Description, config: Config, record: Converted) -> Usage:
    target = MyriadOptions.of(config.target)
    parts = from_json(list[DevicePart], record.sections["myriad"]["parts"])
    alone = single_blob(parts) if target.camera else None
    frame = head = None
    if alone and alone.blob:
        head = archive.head_of(model, alone)
        archive.write(model.folder, alone, target.image, head)
        frame = (
            archive.CameraFrame.of(alone.inputs[0], target.image)
            if len(alone.inputs) == 1
            else None
        )
    facts = {"archive": ARCHIVE, "part": alone, "frame": frame, "head": head}
    for version in (2, 3) if frame else ():
        program = templates.render(_TEMPLATES / f"depthai{version}.py.jinja", **facts)
        (model.folder / f"example_depthai{version}.py").write_text(program, encoding="utf-8")
    ends = set(model.runtime["outputs"].values())
    section = templates.render(
        _TEMPLATES / "readme.md.jinja",
        **facts,
        parts=parts,
        needs_depthai_2=any(
            oak.message_bytes(part.inputs) > oak.MOST_MESSAGE_BYTES_OF_DEPTHAI_3 for part in parts
        ),
        has_archive=bool(alone and alone.blob),
        host_finishes=bool(alone and not ends <= {port.name for port in alone.outputs}),
        commands=[] if parts[0].blob else compile_commands(parts, model.runtime),
    )
    return Usage(section, device=None if target.camera else "MYRIAD")
