"""`tfzoo list` shows the models, targets and launchers."""

from tfzoo.cli.arguments import Parser
from tfzoo.display import console


def main(argv: list[str]) -> int:
    parser = Parser("tfzoo list", "Show the models, targets and launcher presets.")
    parser.add_config_dir()
    arguments = parser.parse_args(argv)

    from tfzoo.compose.catalogue import models
    from tfzoo.compose.composer import Composer

    composer = Composer(arguments.config_dir)
    console.say("Models (model=NAME)")
    console.table([("", each.name, each.kind, each.description) for each in models(composer)])
    for title, group in (("Targets", "target"), ("Launchers for sweeps", "hydra/launcher")):
        console.say(f"\n{title} ({group}=NAME)")
        names = composer.options(group)
        console.table([("", name, composer.files.heading(f"{group}/{name}")) for name in names])
    return 0
