"""Fills in the templates of tfzoo's pages, and of the programs that a result's folder gets."""

from pathlib import Path
from typing import Any

import jinja2


def environment_for(folder: Path, *, html: bool) -> jinja2.Environment:
    """Returns Jinja's settings for a folder's templates, in which an unknown name is an error."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=html,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: Path, **facts: Any) -> str:
    """Returns a text that is not HTML. The filter `python` writes a value as a Python literal."""
    environment = environment_for(template.parent, html=False)
    environment.filters["python"] = repr
    return environment.get_template(template.name).render(**facts)
