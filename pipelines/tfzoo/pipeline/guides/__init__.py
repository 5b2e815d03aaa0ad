"""Writes the README and the example program that each result's folder has."""

from pathlib import Path

from tfzoo.config.schema import Config
from tfzoo.display import templates
from tfzoo.records.converted import Converted
from tfzoo.targets import registry as targets
from tfzoo.tasks import registry as tasks
from tfzoo_runtime.companions import EXAMPLE, README, REFERENCE
from tfzoo_runtime.model import Description
from tfzoo_runtime.pictures.feeding import is_scaling_open, picture_port, takes_a_picture

_HERE = Path(__file__).parent


def write_guides(folder: Path, config: Config, record: Converted) -> None:
    target, model = targets.find(config.target.name), Description(folder)
    usage = target.write_usage(model, config, record)
    facts = {
        "model": model,
        "title": targets.title_of(target.name),
        "takes_picture": _takes_picture(model),
        "is_scaling_open": _takes_picture(model) and is_scaling_open(model),
        "has_reference": (folder / REFERENCE).is_file(),
        "preparation": record.preparation,
        "library": target.runs_with,
        "usage": usage,
    }
    for name in (README, EXAMPLE):
        text = templates.render(_HERE / f"{name}.jinja", **facts)
        (folder / name).write_text(text, encoding="utf-8")


def _takes_picture(model: Description) -> bool:
    """Returns whether to show a picture being fed. Without a task, only four axes suggest one."""
    if not takes_a_picture(model):
        return False
    is_picture_task = model.processing and tasks.entry_of(model.processing).reads_pictures
    has_four_axes = len(picture_port(model).shape or ()) == 4 and not model.processing
    return bool(is_picture_task or has_four_axes or model.facts.get("pixels"))
