"""Writes docs/config.md from the schema: each key's default, choices and the text under it.

Run `python scripts/config_reference.py` after a change of a key.
"""

import ast
import dataclasses
import inspect
import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from tfzoo.compose.schema import JobConfig
from tfzoo.config import fields
from tfzoo.targets import registry as targets

PAGE = Path(__file__).parents[1] / "docs" / "config.md"
_INTRODUCTION = """\
<!-- scripts/config_reference.py writes this page. Change the text under a key in the schema. -->
# Configuration reference

Look up a key here. Any key can be set on the command line, and `--cfg job` prints the values that a
job would have, without running it. [Model files](convert.md#model-files) shows how to
keep them in a file.

```sh
tfzoo model=ugatit target=ir_myriad target.shaves=4 --cfg job
```

`[]` stands for an item of a list. A tensor is written `name` or `name:port`, and `"a|b"` is the
first of these that the graph has."""
_JOB = f"""\
`model=NAME` picks a model file and `target=NAME` a target file; `tfzoo list` shows them all.
Without a model file, `checkpoint` is converted as it is. The default target is `{targets.DEFAULT}`.
`TFZOO_DEBUG=1` in the environment shows tracebacks, and what TensorFlow and OpenVINO print."""
_MODEL = "A model file holds these keys without the `model.` in front."
_TARGET = """\
Every key is accepted on every target, so that one sweep can cover several. A key of another target
has no effect, and the run says so in a note."""


class Key(NamedTuple):
    """One row of the reference."""

    name: str
    default: str
    meaning: str


def page() -> str:
    keys = list(_keys(JobConfig))
    of_model = [key for key in keys if key.name.startswith("model.")]
    of_target = [key for key in keys if key.name.startswith("target.")]
    of_job = [key for key in keys if key not in of_model + of_target]
    parts = [
        _INTRODUCTION,
        *("## The job", _JOB, _table(sorted(of_job, key=lambda key: "." in key.name))),
        *("## The model", _MODEL, _table(of_model)),
        *("## The target", _TARGET, *_tables_by_reader(of_target)),
    ]
    return "\n\n".join(parts) + "\n"


def _keys(schema: type, prefix: str = "") -> Iterator[Key]:
    for field in dataclasses.fields(schema):
        name = prefix + field.name
        kind = fields.alternatives(fields.types_of(schema)[field.name])[0]
        if dataclasses.is_dataclass(kind):
            yield from _keys(kind, f"{name}.")
            continue
        yield Key(name, _default(field), _meaning(schema, field.name) + _choices(kind))
        if get_origin(kind) is list and dataclasses.is_dataclass(get_args(kind)[0]):
            yield from _keys(get_args(kind)[0], f"{name}[].")


def _default(field: dataclasses.Field) -> str:
    if field.default is field.default_factory is dataclasses.MISSING:
        return "required"
    value = field.default_factory() if callable(field.default_factory) else field.default
    if value in (None, "", [], {}):
        return ""
    if isinstance(value, float):
        return f"`{value:g}`"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _choices(kind: Any) -> str:
    if get_origin(kind) is not Literal:
        return ""
    return f" The choices are {_in_words(get_args(kind))}."


def _meaning(schema: type, name: str) -> str:
    """Returns the text under the key, in this class or in the nearest one that it extends."""
    if meaning := schema.__dataclass_fields__[name].metadata.get("description"):
        return meaning
    for kind in filter(dataclasses.is_dataclass, schema.__mro__):
        if name in _texts(kind):
            return _texts(kind)[name]
    raise SystemExit(f"{schema.__name__}.{name} needs a docstring on the line below it.")


@cache
def _texts(kind: type) -> dict[str, str]:
    """Returns each field's docstring, which Python keeps only in the source."""
    if kind.__module__ == "types":  # made from a file's declarations, and so without a source
        return {}
    (definition,) = ast.parse(inspect.getsource(kind)).body
    texts = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                texts[name] = " ".join(text.split())
    return texts


def _tables_by_reader(keys: list[Key]) -> Iterator[str]:
    """Yields a heading and a table for each set of targets that share some keys."""
    by_readers: dict[tuple[str, ...], list[Key]] = {}
    for key in keys:
        option = key.name.split(".")[1]
        readers = tuple(target.name for target in targets.find_all() if target.reads(option))
        by_readers.setdefault(readers, []).append(key)
    for readers in sorted(by_readers, key=lambda names: (-len(names), names)):
        yield (
            "### For every target" if readers == targets.NAMES else f"### For {_in_words(readers)}"
        )
        yield _table(by_readers[readers])


def _table(keys: Iterable[Key]) -> str:
    rows = [(f"`{key.name}`", key.default, key.meaning.replace("|", r"\|")) for key in keys]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *lines])


def _in_words(names: Iterable[object]) -> str:
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} and {last}" if others else last


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
