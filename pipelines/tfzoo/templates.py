"""Fills in the templates of the pages and programs that a result's folder gets."""

from pathlib import Path
from typing import Any

import jinja2


def render(template: Path, **facts: Any) -> str:
    """Returns the text. The filter `python` writes a value as a Python literal."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["python"] = repr
    return environment.get_template(template.name).render(**facts)
