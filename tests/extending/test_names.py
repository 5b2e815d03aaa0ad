"""No module outside a target or a task names it, and the registries load nothing heavy."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tfzoo
from tfzoo.targets import registry as targets
from tfzoo.tasks import registry as tasks

PACKAGE = Path(tfzoo.__file__).parent
SHARED = {
    "targets": {"base", "registry", "int8"},
    "tasks": {"base", "registry", "compare", "roles", "scoring"},
}


def modules_outside(*folders):
    paths = (path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.py")))
    return [path for path in paths if not path.as_posix().startswith(folders)]


def nodes_of(path):
    return ast.walk(ast.parse((PACKAGE / path).read_text()))


def texts_of(path):
    constants = (node.value for node in nodes_of(path) if isinstance(node, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def imports_of(path):
    for node in nodes_of(path):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_outside_the_targets_holds_the_name_of_one():
    names = {*targets.NAMES, *(section.key for section in targets.sections())}
    # A SavedModel is also a source, and its file has the name of the target.
    found = {
        path: texts_of(path) & names
        for path in modules_outside("targets/", "lowering/", "sources/")
    }
    assert not {path: named for path, named in found.items() if named}


@pytest.mark.parametrize("part", ["cli", "compose", "config", "zoo", "pipeline"])
def test_not_even_the_messages_and_templates_above_the_targets_name_one(part):
    # `ir` is too short to search for, and `saved_model` is also a name that checkpoints have.
    named = re.compile(r"myriad|frozen_pb|target=(ir|saved_model)", re.IGNORECASE)
    files = [*(PACKAGE / part).rglob("*.py"), *(PACKAGE / part).rglob("*.jinja")]
    assert not [path for path in files if named.search(path.read_text())]


def test_no_module_outside_the_tasks_holds_the_name_of_one():
    names = {*tasks.NAMES, *tasks.COMPARISONS} - {"elements"}  # the default of `model.compare`
    # A target may read a task's description, and has an `image` of its own.
    found = {
        path: texts_of(path) & names for path in modules_outside("tasks/", "targets/", "lowering/")
    }
    found[Path("data/formats/coco.py")] -= {"segmentation"}  # a field of that format
    found[Path("pipeline/stages/definitions.py")] -= {"image"}  # the key `model.image`
    assert not {path: named for path, named in found.items() if named}


@pytest.mark.parametrize("home", SHARED)
def test_others_import_only_the_registry_and_what_all_share(home):
    private = [
        f"{path} imports {name}"
        for path in modules_outside("targets/", "lowering/", f"{home}/")
        for name in imports_of(path)
        if name.startswith(f"tfzoo.{home}.") and name.split(".")[2] not in SHARED[home]
    ]
    assert not private


@pytest.mark.parametrize(
    ("lower", "higher"), [("tasks", "targets"), ("lowering/openvino", "lowering/myriad")]
)
def test_the_lower_of_two_never_imports_the_higher(lower, higher):
    paths = [path.relative_to(PACKAGE) for path in (PACKAGE / lower).rglob("*.py")]
    prefix = "tfzoo." + higher.replace("/", ".")
    assert paths
    assert not [name for path in paths for name in imports_of(path) if name.startswith(prefix)]


def test_the_registries_load_nothing_heavy():
    program = (
        "import sys, tfzoo.tasks.registry, tfzoo.targets.registry as targets;"
        "targets.find_all(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "PIL", "openvino", "tensorflow", "hydra", "pydantic"} & set(loaded)


def test_only_a_report_records_a_fix():
    builds = re.compile(r"\bFix[(.]")
    found = [path for path in modules_outside() if builds.search((PACKAGE / path).read_text())]
    assert found == [Path("passes/base.py")]
