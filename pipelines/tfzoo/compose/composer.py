"""Composing a job's configuration with Hydra, without touching Hydra's global state."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tfzoo.compose import overrides
from tfzoo.compose.files import ConfigFiles
from tfzoo.config import typed
from tfzoo.config.schema import Config
from tfzoo.errors import TfzooError, did_you_mean

_LAUNCHER_EXTRAS = {
    "joblib": "joblib",
    "ray": "ray",
    "submitit_slurm": "slurm",
    "submitit_local": "slurm",
}


@dataclass
class Composed:
    config: Config
    model: str | None  # the chosen files' names
    target: str
    notes: list[str]


class Composer:
    def __init__(self, config_dirs: Sequence[str | Path] = ()) -> None:
        folders = [Path(folder).expanduser().resolve() for folder in config_dirs]
        for folder in folders:
            if not any((folder / group).is_dir() for group in (*overrides.GROUPS, "hydra")):
                raise TfzooError(
                    f"--config-dir {folder} has no model/ or target/ folder. "
                    f"A model file goes in {folder / 'model' / 'NAME.yaml'}."
                )
        if version.getbase() is None or not version.base_at_least("1.2"):
            version.setbase("1.3")
        setup_globals()
        Plugins.instance().register(ConfigFiles)
        address = ConfigFiles.address(folders)
        self.files = ConfigFiles("main", address)
        self.loader = ConfigLoaderImpl(create_config_search_path(address))

    def options(self, group: str) -> list[str]:
        return self.files.list(group)

    def expand(self, words: Sequence[str]) -> list[list[str]]:
        """The overrides of each job of a sweep."""
        words = [overrides.normalise(word, sweep=True) for word in words]
        with self._explained():
            parsed = OverridesParser.create(self.loader).parse_overrides(words)
            for each in parsed:
                if each.is_discrete_sweep() and not list(each.sweep_string_iterator()):
                    raise TfzooError(f"{each.input_line} matches nothing. See `tfzoo list`.")
            deletions = [each.input_line or "" for each in parsed if each.is_delete()]
            settings = [each for each in parsed if not each.is_delete()]
            return [job + deletions for job in BasicSweeper.split_arguments(settings, None)[0]]

    def for_launcher(self, words: Sequence[str]) -> DictConfig:
        """Hydra's own settings, given its `hydra.` and `hydra/` overrides."""
        with self._explained():
            return self.loader.load_configuration("hydra/sweep_root", list(words), RunMode.MULTIRUN)

    def compose(self, words: Sequence[str], values: Mapping[str, Any] | None = None) -> Composed:
        """`values` are set after `words`, by dotted key."""
        with self._explained():
            tree, choices = self._job_tree([overrides.normalise(word) for word in words])
            for key, value in (values or {}).items():
                typed.type_at(Config, key)
                OmegaConf.update(tree, key, value, force_add=True)
            data = OmegaConf.to_container(tree, resolve=True, throw_on_missing=True)
        config = typed.build(Config, data)
        notes = []
        for group, name in choices.items():
            found = self.files.find(f"{group}/{name}")
            if len(found) > 1:
                notes.append(f"{found[0]} is used in place of {found[1]}.")
        return Composed(config, choices["model"], choices["target"] or config.target.name, notes)

    def _job_tree(self, words: list[str]) -> tuple[DictConfig, dict[str, str | None]]:
        """Hydra's own steps, without its `hydra` node, which takes five times as long as ours."""
        words = [w for w in words if not overrides.is_for_hydra(w) or "searchpath" in w]
        while "model=null" in words:  # Hydra takes null in a defaults list, but not here
            end = words.index("model=null") + 1
            words = [word for word in words[:end] if not word.startswith("model=")] + words[end:]
        parsed, files = self.loader._parse_overrides_and_create_caching_repo("config", words)
        parsed = [each for each in parsed if not each.is_hydra_override()]
        self.loader.validate_sweep_overrides_legal(parsed, RunMode.RUN, from_shell=True)
        defaults = create_defaults_list(
            files, "config", parsed, prepend_hydra=False, skip_missing=False
        )
        tree = self.loader._compose_config_from_defaults_list(defaults.defaults, files)
        self.loader._apply_overrides_to_config(defaults.config_overrides, tree)
        chosen = defaults.overrides.known_choices
        return tree, {group: chosen.get(group) for group in overrides.GROUPS}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # advice on `_self_`, which comes last anyway
                yield
        except MissingConfigException as error:
            raise self._missing(error.missing_cfg_file or "") from error
        except OverrideParseException as error:
            raise TfzooError(
                f"Cannot read '{error.override.lstrip('+')}': {str(error).splitlines()[0]}. "
                "Close each bracket, and put text with special characters in quotes."
            ) from error
        except RecursionError as error:
            raise TfzooError("A config file extends itself. Check its `defaults`.") from error
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            raise TfzooError(f"The config does not compose: {_reason(error)}") from error

    def _missing(self, path: str) -> TfzooError:
        group, _, name = path.partition("/")
        if group == "hydra":
            group, _, name = path.rpartition("/")
            extra = _LAUNCHER_EXTRAS.get(name)
            cure = f"Run: pip install 'tfzoo[{extra}]'." if extra else "See `tfzoo list`."
            return TfzooError(f"There is no {group} '{name}' here. {cure}")
        known = self.options(group)
        return TfzooError(
            f"There is no {group} '{name}'.{did_you_mean(name, known)} `tfzoo list` shows them "
            f"all; your own goes in DIR/{group}/NAME.yaml, with --config-dir DIR."
        )


def _reason(error: BaseException) -> str:
    key = getattr(error, "full_key", None)
    lines = [line for line in str(error).splitlines() if not line.startswith("    ")]
    text = " ".join(lines).replace("'++", "'").replace(" ++", " ")
    cause = f" ({_reason(error.__cause__)})" if error.__cause__ else ""
    return (f"{key}: {text}" if key else text) + cause
