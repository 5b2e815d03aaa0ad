"""`tfzoo inspect PATH [--json]`."""

import json
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tfzoo import console
from tfzoo.cli.arguments import Parser

_MOST_ROWS = 12


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo inspect", "Show a checkpoint's weights, inputs, outputs and obstacles.")
    parser.add_argument("path", help="a prefix, file, folder, archive or URL; or a .blob")
    parser.add_argument("--graph", help="a graph file that comes apart from the weights")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    arguments = parser.parse_args(argv)

    from tfzoo.runtime.blob.file import looks_like_blob

    if "://" not in arguments.path and looks_like_blob(blob := Path(arguments.path).expanduser()):
        from tfzoo.cli import inspect_blob

        inspect_blob.show(blob, arguments.json)
        return 0

    from tfzoo.inspection import inspect
    from tfzoo.pipeline.stages.download import find_source

    report = asdict(inspect(find_source(arguments.path, arguments.graph)))
    if arguments.json:
        console.say(json.dumps(report, indent=1))
    else:
        _show(report)
    return 0


def _show(report: dict[str, Any]) -> None:
    writer = report["tensorflow_version"]
    facts = {
        "graph": report["graph"] and f"{report['graph']} ({report['nodes']:,} nodes)",
        "weights": report["weights"],
        "written by": f"TensorFlow {writer}"
        if writer
        else report["graph"] and "an unrecorded version",
        "parameters": f"{report['parameters']:,}",
        "family": report["family"] and f"{report['family']}: convert with model={report['family']}",
    }
    console.table([[name, value] for name, value in facts.items() if value])
    roles = list(report["values"])
    scopes = sorted(report["scopes"].items(), key=lambda item: -item[1][roles[0]])
    _section(
        "Values by scope",
        [["", *(role.replace("_", " ") for role in roles)]]
        + [
            [scope or "(top)", *(f"{counts[role]:,}" for role in roles)] for scope, counts in scopes
        ],
    )
    _section("Inputs", [_port(port, port["needed"]) for port in report["inputs"]])
    _section("Outputs, best first", [_port(port, port["chosen"]) for port in report["outputs"]])
    _section(
        "Flags and rates",
        [[f["tensor"], f["role"], f"inference needs {f['value']}"] for f in report["flags"]],
    )
    _section(
        "Unknown ops",
        [
            [op["op"], f"x{op['count']}", "NEEDED by inference" if op["needed"] else "not needed"]
            for op in report["unknown_ops"]
        ],
    )
    _section("Fixes", [[f["name"], f"{f['nodes']} nodes", f["detail"]] for f in report["fixes"]])
    _section("Notes", [[note] for note in report["notes"]])
    if report["model_file"]:
        console.say(
            "\nA model file to start from (DIR/model/mine.yaml; --config-dir DIR model=mine)"
        )
        console.say(textwrap.indent(report["model_file"], "  ").rstrip())


def _port(port: dict[str, Any], taken: bool) -> list[str]:
    shape = "?" if port["shape"] is None else str(port["shape"])
    return [f"{'*' if taken else ' '} {port['tensor']}", port["dtype"], shape, port["reason"]]


def _section(title: str, rows: list[list[str]]) -> None:
    if rows:
        console.say(f"\n{title}")
        console.table([["", *row] for row in rows[:_MOST_ROWS]])
        if len(rows) > _MOST_ROWS:
            console.say(f"  and {len(rows) - _MOST_ROWS} more; --json lists them")
