"""`tfzoo inspect PATH [--json] [--tensors PATTERN] [--html [FILE]]`."""

import json
import textwrap
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo.records.inspection import Inspection, ListedTensor
from tfzoo.records.metadata import describe_training
from tfzoo.storage.files import file_name, write_text
from tfzoo.storage.ownership import refuse_other_page
from tfzoo_runtime.errors import TfzooError, listing

_MOST_ROWS = 12


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo inspect", "Show a checkpoint's weights, inputs, outputs and obstacles.")
    parser.add_argument(
        "path", help="a prefix, file, folder, archive or URL; or a .blob, or a result with some"
    )
    parser.add_argument("--graph", help="a graph file that comes apart from the weights")
    parser.add_argument("--json", action="store_true", help="print everything, as JSON")
    parser.add_argument("--network", help="describe this one of several networks in the graph")
    parser.add_argument(
        "--tensors",
        metavar="PATTERN",
        help="list only the tensors with this op, or with this in their name; * is anything",
    )
    parser.add_argument(
        "--html",
        nargs="?",
        const="",
        metavar="FILE",
        help="also draw the graph, or a blob's slowest layers, in a web page; by default NAME.html",
    )
    arguments = parser.parse_args(argv)

    from tfzoo.cli import inspect_blob
    from tfzoo_runtime.blob.file import looks_like_blob
    from tfzoo_runtime.inspected import has_device_parts, inspect_blobs

    if arguments.html and not arguments.html.lower().endswith((".html", ".htm")):
        raise TfzooError(f"--html: {arguments.html} is no name for a web page. End it in .html.")
    if "://" not in arguments.path:
        path = Path(arguments.path).expanduser()
        if looks_like_blob(path) or has_device_parts(path):
            blobs = inspect_blobs(path)
            if arguments.json:
                console.say(inspect_blob.as_json(blobs))
            else:
                inspect_blob.show(blobs)
            if arguments.html is not None:
                _write_page(arguments, path.resolve().stem, lambda: inspect_blob.draw(blobs))
            return 0

    from tfzoo.api import inspection
    from tfzoo.pipeline.stages.download import find_source

    source = find_source(arguments.path, arguments.graph)
    found = None
    if arguments.tensors is None:
        found = inspection.inspect(source, arguments.network)
        _print_report(found, arguments.json)
    else:
        tensors = inspection.find_tensors(source, arguments.tensors, arguments.network)
        _print_tensors(tensors, arguments.tensors, arguments.json)
    if arguments.html is not None:
        found = found or inspection.inspect(source, arguments.network)
        draw = partial(inspection.draw_graph, source, found, arguments.network)
        _write_page(arguments, source.name, draw)
    return 0


def _write_page(arguments: Namespace, name: str, draw: Callable[[], str]) -> None:
    page = Path(arguments.html or f"{file_name(name)}.html").expanduser()
    refuse_other_page(page, ": tfzoo inspect", "--html")
    text = draw()
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        write_text(page, text)
    except OSError as error:
        raise TfzooError(
            f"{page} cannot be written: {error.strerror}. Give --html another path."
        ) from error
    if not arguments.json:
        console.say(f"\nWrote {page}")


def _print_tensors(tensors: list[ListedTensor], pattern: str, as_json: bool) -> None:
    if as_json:
        console.say(json.dumps({"tensors": [asdict(tensor) for tensor in tensors]}, indent=1))
        return
    if not tensors:
        raise TfzooError(f"No tensor fits {pattern!r}. Try a shorter part of its name.")
    # Each layer's name comes again in its gradients, its optimiser's slots and its initialiser.
    shown = [each for each in tensors if each.role not in ("training", "weights and constants")]
    shown = shown or tensors
    console.table([[t.tensor, t.op, t.dtype, _shape(t.shape), t.role] for t in shown])
    if len(shown) < len(tensors):
        rest = len(tensors) - len(shown)
        console.say(f"and {rest} weights, constants or tensors of training; --json lists them")


def _print_report(found: Inspection, as_json: bool) -> None:
    report = asdict(found)
    for port in report["inputs"]:
        if port["trained_on"] is None:
            del port["trained_on"]
    if as_json:
        console.say(json.dumps(report, indent=1))
    else:
        _show(report)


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
    _section(
        "Trained on",
        [
            [port["tensor"], describe_training(port["trained_on"])]
            for port in report["inputs"]
            if "trained_on" in port
        ],
    )
    if len(report["networks"]) > 1:
        _section("Networks, for model.network", [_network(each) for each in report["networks"]])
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
    _section("Doubts", [[f"{doubt['text']} {doubt['cure']}"] for doubt in report["doubts"]])
    if report["model_file"]:
        console.say(
            "\nA model file to start from (DIR/model/mine.yaml; --config-dir DIR model=mine)"
        )
        console.say(textwrap.indent(report["model_file"], "  ").rstrip())


def _port(port: dict[str, Any], taken: bool) -> list[str]:
    name = f"{'*' if taken else ' '} {port['tensor']}"
    return [name, port["dtype"], _shape(port["shape"]), port["reason"]]


def _network(network: dict[str, Any]) -> list[str]:
    ends = f"{listing(network['inputs'], 2)} -> {listing(network['outputs'], 2)}"
    return [f"{'*' if network['chosen'] else ' '} {network['name']}", ends, network["reason"]]


def _shape(shape: list[int] | None) -> str:
    return "?" if shape is None else str(shape)


def _section(title: str, rows: list[list[str]]) -> None:
    if rows:
        console.say(f"\n{title}")
        console.table([["", *row] for row in rows[:_MOST_ROWS]])
        if len(rows) > _MOST_ROWS:
            console.say(f"  and {len(rows) - _MOST_ROWS} more; --json lists them")
