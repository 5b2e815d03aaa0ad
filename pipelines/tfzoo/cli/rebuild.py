"""`tfzoo rebuild` sweeps over the whole zoo, and compares it with the one before."""

import shlex

from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo.targets import registry as targets

_DESCRIPTION = f"""\
Build every model for every target, redoing only what changed, and write report.html,
index.json and junit.xml into out= (outputs/).

  tfzoo rebuild                         everything; this downloads the published models
  tfzoo rebuild samples                 only the bundled samples
  tfzoo rebuild 'ssd*' target={targets.EXAMPLE} models by pattern, for one target
  tfzoo rebuild MODEL gate.accept=true  accept a result that the gate stopped

A job fails, and its last good result stays, if the accuracy fell or it is no longer verified.
gate.drift, gate.doubts and gate.source stop more. `tfzoo pull` fetches from out=."""


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo rebuild", _DESCRIPTION)
    parser.add_argument("words", nargs="*", metavar="PATTERN | samples | KEY=VALUE")
    parser.add_config_dir()
    arguments = parser.parse_intermixed_args(argv)

    from tfzoo.compose.composer import Composer
    from tfzoo.zoo import scrub
    from tfzoo.zoo.rebuild.index import REPORT
    from tfzoo.zoo.rebuild.run import rebuild
    from tfzoo.zoo.sweep import table

    done = rebuild(Composer(arguments.config_dir), arguments.words)
    flags = [
        f"{entry.model} {entry.target}: {'; '.join(flag.detail for flag in entry.flags)}"
        for entry in done.index.cells
        if entry.ok and entry.flags
    ]
    table.show(done.entries, flags)
    console.say(f"Report: {done.root / REPORT}")
    if found := scrub.findings(done.root):
        lines = [f"  {folder.relative_to(done.root)}: {what}" for folder, what in found.items()]
        cure = f"Before you share the zoo, run: tfzoo scrub {shlex.quote(str(done.root))}"
        console.warn("\n".join(["An earlier release stored private data in:", *lines, cure]))
    return 0 if all(entry.ok for entry in done.entries) else 1
