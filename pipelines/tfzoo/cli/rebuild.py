"""`tfzoo rebuild`: a sweep over the whole zoo, compared with the one before."""

from tfzoo import console
from tfzoo.cli.arguments import Parser
from tfzoo.targets import registry as targets

_DESCRIPTION = f"""\
Build every model for every target, redoing only what changed, and write report.html,
index.json and junit.xml into out= (outputs/).

  tfzoo rebuild                         everything; this downloads the published models
  tfzoo rebuild samples                 only the bundled samples
  tfzoo rebuild 'ssd*' target={targets.EXAMPLE} models by pattern, for one target"""


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo rebuild", _DESCRIPTION)
    parser.add_argument("words", nargs="*", metavar="PATTERN | samples | KEY=VALUE")
    parser.add_argument("-m", "--multirun", action="store_true", help="implied")
    parser.add_config_dir()
    arguments = parser.parse_intermixed_args(argv)

    from tfzoo.compose.composer import Composer
    from tfzoo.fleet import sweep
    from tfzoo.fleet.rebuild import index, selection

    composer = Composer(arguments.config_dir)
    words = selection.sweep_words(composer, arguments.words)
    root, cache = selection.places(composer, words)
    index.check(root)
    cells = sweep.run(composer, words)
    sweep.show(cells)
    for cell in index.update(root, cache, cells)["cells"]:
        for flag in cell["flags"]:
            console.say(f"{cell['model']} {cell['target']}: {flag['detail']}")
    console.say(f"Report: {root / index.REPORT}")
    return 0 if all(cell.ok for cell in cells) else 1
