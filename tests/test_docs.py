"""The manual's commands and programs run as typed, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [page for where in ("*.md", "docs/*.md", "zoo/*/*.md") for page in sorted(ROOT.glob(where))]
QUICK = ("README.md", "docs/running.md", "docs/zoo.md")
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NAMED_FILE = re.compile(r"# (\S+\.yaml)\n")


def steps_of(page):
    """Shell blocks that call tfzoo, Python blocks, and YAML blocks that begin with their path."""
    return [
        (language, text)
        for skipped, language, text in BLOCK.findall(page.read_text())
        if not skipped
        and (
            language == "python"
            or (language == "sh" and text.startswith(("tfzoo", "python run.py")))
            or (language == "yaml" and NAMED_FILE.match(text))
        )
    ]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Functions that keep the stages out of the user's cache."""
    cache = tmp_path_factory.mktemp("cache")
    return f"""
        tfzoo() {{
            case "$1" in
                inspect | predict | parity | evaluate | list | scrub) command tfzoo "$@" ;;
                *) command tfzoo "$@" cache='{cache}' ;;
            esac
        }}
        python() {{ shift; tfzoo "$@"; }}
    """


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=() if name_of(page) in QUICK else pytest.mark.slow)
        for page in PAGES
        if steps_of(page)
    ],
    ids=name_of,
)
def test_a_page_runs(page, shell, tmp_path):
    (tmp_path / "zoo").symlink_to(ROOT / "zoo")
    search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    program, steps = "", steps_of(page)
    for (language, text), (following, _) in pairwise([*steps, (None, None)]):
        if language == "yaml":
            path = tmp_path / NAMED_FILE.match(text)[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            continue
        if language == "python":
            program += text  # a later block may build on an earlier one
            if following == "python":
                continue
        command = (
            ["bash", "-ec", shell + text] if language == "sh" else [sys.executable, "-c", program]
        )
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": search}, capture_output=True, text=True
        )
        assert done.returncode == 0, text + done.stdout + done.stderr


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_its_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert not broken
