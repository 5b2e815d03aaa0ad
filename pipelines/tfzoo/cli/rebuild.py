"""`tfzoo rebuild` sweeps over the whole zoo, and compares it with the one before."""

from tfzoo.cli.arguments import Parser
from tfzoo.display import console
from tfzoo.targets import registry as targets

_DESCRIPTION = f"""\
Build every model for every target, redoing only what changed, and write report.html,
index.json and junit.xml into out= (outputs/).

  tfzoo rebuild                         everything; this downloads the published models
  tfzoo rebuild samples                 only the bundled samples
  tfzoo rebuild 'ssd*' target={targets.EXAMPLE} models by pattern, for one target
  tfzoo rebuild gate.drift=true         fail where outputs moved, and keep the last good result

The gate also has gate.accuracy, gate.doubts and gate.source. `tfzoo pull` fetches from out=."""


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo rebuild", _DESCRIPTION)
    parser.add_argument("words", nargs="*", metavar="PATTERN | samples | KEY=VALUE")
    parser.add_config_dir()
    arguments = parser.parse_intermixed_args(argv)

    from tfzoo.compose.composer import Composer
    from tfzoo.zoo.rebuild.run import rebuild
    from tfzoo.zoo.sweep import table

    done = rebuild(Composer(arguments.config_dir), arguments.words)
    flags = [
        f"{cell.model} {cell.target}: {'; '.join(flag.detail for flag in cell.flags)}"
        for cell in done.index.cells
        if cell.ok and cell.flags
    ]
    table.show(done.cells, flags)
    console.say(f"Report: {done.report}")
    return 0 if all(cell.ok for cell in done.cells) else 1
