"""Converting and inspecting, as functions."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tfzoo.compose.composer import Composer
from tfzoo.compose.flags import FlagParser
from tfzoo.compose.overrides import GROUPS
from tfzoo.pipeline import isolation, runner, summary
from tfzoo.pipeline.job import Result, plan
from tfzoo.records.inspection import Inspection
from tfzoo_runtime.errors import TfzooError, VerificationError


def convert(
    *overrides: str | Iterable[str],
    config_dir: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Result:
    """Converts one model, and returns the result's `folder` and `manifest`.

        convert("model=ssd", "target=ir", "verify.seed=1")
        convert(model="ssd", target="ir", verify={"seed": 1})

    Keywords win over override strings. The job runs in this process, unless it has a `timeout`.
    Raises TfzooError if it fails.
    """
    words = [word for each in overrides for word in ([each] if isinstance(each, str) else each)]
    flags = FlagParser("tfzoo", add_help=False, allow_abbrev=False)
    flags.add_conversion_flags()
    arguments = flags.parse_intermixed_args([str(word) for word in words])
    if arguments.multirun or arguments.cfg:
        raise TfzooError("convert() runs one job, and takes no -m or --cfg. Call it for each job.")
    choices = {group: settings[group] for group in GROUPS if isinstance(settings.get(group), str)}
    values = {k: _plain(v) for k, v in settings.items() if k not in choices and v is not None}
    composer = Composer([*arguments.config_dir, *([os.fspath(config_dir)] if config_dir else [])])
    chosen = [f"{group}={name}" for group, name in choices.items()]
    job = plan(composer.compose([*arguments.overrides, *chosen], values))

    result = runner.run(job) if job.config.timeout is None else isolation.run(job)
    if result.ok:
        summary.show(result)
        return result
    verify = result.record.converted.verify
    if verify and verify["verdict"] == "failed":
        raise VerificationError(summary.failure(result), result.manifest)
    raise TfzooError(summary.failure(result))


def inspect(
    checkpoint: str | os.PathLike[str], graph: str | os.PathLike[str] | None = None
) -> Inspection:
    """Returns what `tfzoo inspect` tells of a prefix, file, folder, archive or URL."""
    from tfzoo.api import inspection
    from tfzoo.pipeline.stages.download import find_source

    return inspection.inspect(find_source(os.fspath(checkpoint), _plain(graph)))


def _plain(value: Any) -> Any:
    """Returns the value as YAML would give it: with dicts, lists, and text for paths."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
