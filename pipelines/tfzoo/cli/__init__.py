"""The `tfzoo` command. Everything heavy, Hydra included, loads after the arguments are read."""

import atexit
import gc
import sys
from contextlib import nullcontext
from dataclasses import asdict
from importlib import import_module
from typing import TYPE_CHECKING

from tfzoo.cli import completion
from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo.targets import registry as targets
from tfzoo_runtime.errors import TfzooError, debugging, did_you_mean
from tfzoo_runtime.version import __version__

if TYPE_CHECKING:
    from tfzoo.compose.composer import Composer

_VERBS = {
    "inspect": "tfzoo.cli.inspect",
    "predict": "tfzoo.cli.predict",
    "evaluate": "tfzoo.cli.evaluate",
    "parity": "tfzoo.cli.parity",
    "list": "tfzoo.cli.listing",
    "rebuild": "tfzoo.cli.rebuild",
    "pull": "tfzoo.cli.pull",
    "restore": "tfzoo.cli.restore",
    "scrub": "tfzoo.cli.scrub",
    "cache": "tfzoo.cli.cache",
}
_EXAMPLES = {
    f"model=avod target={targets.EXAMPLE}": "a family's bundled sample",
    "model=ssd checkpoint=PATH_OR_URL out=DIR": "your checkpoint of that family",
    "checkpoint=PATH 'model.outputs=[Softmax]'": "any checkpoint",
    f"-m model=avod,ssd target={targets.DEFAULT},{targets.EXAMPLE}": "a sweep",
}
_DESCRIPTION = "\n".join(
    [
        "Turn a TensorFlow or Keras checkpoint into a verified result:",
        f"{', '.join(target.title for target in targets.TARGETS)}.\n",
        *(f"  tfzoo {words:<48}{meaning}" for words, meaning in _EXAMPLES.items()),
    ]
)
_EPILOG = f"""\
main keys (--cfg job shows them all):
  model        a family or a published model; see `tfzoo list`
  target       {", ".join(targets.NAMES)}; by default {targets.DEFAULT}
  checkpoint   a prefix, file, folder, archive or URL
  out          the result's folder (outputs/MODEL/TARGET)
  cache        the folder for downloads and finished stages
  model.data   real samples, which verify the result and measure its accuracy
  verify.enabled, benchmark.enabled, target.compile    true by default

verbs (each takes --help):
  tfzoo inspect PATH       a checkpoint's inputs, outputs and obstacles
  tfzoo predict DIR FILE   run a result on files or folders
  tfzoo evaluate DIR DATA  a result's accuracy on real samples
  tfzoo parity DIR         check a result on your device, and time it
  tfzoo list               the models and targets
  tfzoo rebuild            every model and target, with a report
  tfzoo pull ZOO [NAME]    list a rebuild's results, or fetch one
  tfzoo restore ZOO NAME   go back to an earlier version of one
  tfzoo scrub DIR          remove the private data that an earlier release stored
  tfzoo cache              show or prune the cache"""


def main(argv: list[str] | None = None) -> int:
    """Runs the command on these arguments, or on the process's, and returns its exit code."""
    words = sys.argv[1:] if argv is None else argv
    if argv is None:  # the process is the command's own
        _collect_less_garbage()
        console.escape_what_cannot_be_shown()
    try:
        if words and words[0] in _VERBS:
            return import_module(_VERBS[words[0]]).main(words[1:])
        if words and words[0] in completion.FLAGS:
            return completion.main(words[1:], _VERBS)
        return _convert(words)
    except KeyboardInterrupt:
        console.complain("Interrupted. Earlier results are whole; run it again to go on.")
        return 130
    except (TfzooError, OSError, MemoryError) as error:
        from tfzoo.pipeline.failures import explain

        if debugging():
            raise
        console.complain(explain(error) or str(error))
        return 1


def _collect_less_garbage() -> None:
    """Spares a short run the tenth of its time that goes on searching modules for cycles."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def parser() -> Parser:
    flags = Parser("tfzoo", _DESCRIPTION, _EPILOG)
    flags.add_conversion_flags()
    flags.add_argument(*completion.FLAGS, metavar="install=SHELL", help="print tab completion")
    flags.add_argument("--version", action="version", version=f"tfzoo {__version__}")
    return flags


def _convert(words: list[str]) -> int:
    """Runs the command without a verb: one job, a sweep, or the printing of a config."""
    if not words:
        parser().print_help()
        return 2
    if words[0].isalpha():
        raise TfzooError(
            f"There is no verb '{words[0]}'.{did_you_mean(words[0], _VERBS)} "
            f"To convert a model of that name, write model={words[0]}."
        )
    arguments = parser().parse_intermixed_args(words)
    if arguments.shell_completion:
        return completion.main([arguments.shell_completion], _VERBS)

    if not (arguments.cfg or arguments.multirun):
        return _one_job(arguments.config_dir, arguments.overrides)

    from tfzoo.compose.composer import Composer

    composer = Composer(arguments.config_dir)
    return (_print_config if arguments.cfg else _sweep)(composer, arguments.overrides)


def _print_config(composer: "Composer", overrides: list[str]) -> int:
    import yaml

    config = composer.compose(overrides).config
    console.say(yaml.safe_dump(asdict(config), sort_keys=False).rstrip())
    return 0


def _sweep(composer: "Composer", overrides: list[str]) -> int:
    from tfzoo.zoo.sweep import run, table

    entries = run.sweep(composer, overrides)
    table.show(entries)
    return 0 if all(entry.ok for entry in entries) else 1


def _one_job(config_dirs: list[str], overrides: list[str]) -> int:
    from tfzoo.pipeline import worker

    # Loading Hydra takes about as long as a worker's start.
    with nullcontext() if "hydra" in sys.modules else worker.in_advance():
        from tfzoo.compose.composer import Composer
        from tfzoo.pipeline import isolation, job, summary

        result = isolation.run(job.plan(Composer(config_dirs).compose(overrides)))
    if not result.ok:
        console.complain(summary.failure(result))
        return 1
    summary.show(result)
    return 0
