"""The files of a user's code, and the words that tell a user how to give it."""

import ast
import os
from pathlib import Path

from tfzoo_runtime.errors import TfzooError

HOW_TO_GIVE_CODE = (
    "Add model.code=build.py:build, where build.py returns the model that the weights belong to:\n"
    "    import keras\n"
    "    def build():\n"
    "        return keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])  # your layers\n"
)


def named_in(setting: str) -> tuple[Path, str]:
    """Returns the file and the function. The file is never looked for beside a checkpoint."""
    name, _, function = setting.rpartition(":")
    if not name.endswith(".py") or not function.isidentifier():
        raise TfzooError(f"model.code is '{setting}'. Write it as FILE.py:function.")
    file = Path(name).expanduser().absolute()
    if not os.path.isfile(file):  # noqa: PTH113 (any text)
        raise TfzooError(f"model.code: {file} does not exist. Give the path of your Python file.")
    return file, function


def import_roots(file: Path) -> list[Path]:
    """Returns where its imports are looked for: beside it, and above the package that it is in."""
    above = next(each for each in file.parents if not (each / "__init__.py").is_file())
    return list(dict.fromkeys([file.parent, above]))


def files_of(setting: str) -> list[Path]:
    """Returns the file, and those of its author's modules that it imports at any depth."""
    files = [named_in(setting)[0]]
    roots = import_roots(files[0])
    for file in files:  # it grows
        for level, parts in _imports(file):
            for root in file.parents[level - 1 : level] if level else roots:
                for count in range(len(parts) + 1):
                    module = root.joinpath(*parts[:count])
                    found = filter(Path.is_file, (Path(f"{module}.py"), module / "__init__.py"))
                    files += [each for each in found if each not in files]
    return files


def _imports(file: Path) -> list[tuple[int, list[str]]]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # running it reports that
        return []
    return [
        (getattr(node, "level", 0), f"{getattr(node, 'module', '') or ''}.{each.name}".split("."))
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for each in node.names
    ]
