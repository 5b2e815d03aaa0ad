"""Composes a job's configuration with Hydra, without touching Hydra's global state."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from hydra import version
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tfzoo.compose import overrides, own_targets, validation
from tfzoo.compose.files import ConfigFiles
from tfzoo.compose.hydra_internals import Loader
from tfzoo.compose.schema import JobConfig, with_task_keys
from tfzoo.config import fields
from tfzoo.config.schema import Config
from tfzoo.storage.files import real_path
from tfzoo.targets import registry as targets
from tfzoo_runtime.errors import TfzooError, did_you_mean

_LAUNCHER_EXTRAS = {
    "joblib": "joblib",
    "ray": "ray",
    "submitit_slurm": "slurm",
    "submitit_local": "slurm",
}


@dataclass
class Composed:
    """A job's config, with the names of the model file and the target file that gave it."""

    config: Config
    model: str | None
    target: str
    notes: list[str]
    variant: str = ""  # ends the result's name, where the model file lists this target again


class Composer:
    """Turns override words into configs, from the user's folders and the bundled one."""

    def __init__(self, config_dirs: Sequence[str | Path] = ()) -> None:
        folders = [real_path(Path(folder).expanduser()) for folder in config_dirs]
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
        self.loader = Loader(address)

    def options(self, group: str) -> list[str]:
        return self.files.list(group)

    def expand(self, words: Sequence[str]) -> list[list[str]]:
        """Returns the overrides of each job of a sweep."""
        words = [overrides.normalise(word, sweep=True) for word in words]
        with self._explained():
            words = overrides.with_lists_joined(words)
            parsed = OverridesParser.create(self.loader).parse_overrides(words)
            deletions = [each.input_line or "" for each in parsed if each.is_delete()]
            # A key that is given twice keeps its last values.
            axes = {
                each.get_key_element(): _sweep_axis(each) for each in parsed if not each.is_delete()
            }
            return [[*job, *deletions] for job in product(*axes.values())]

    def for_launcher(self, words: Sequence[str]) -> DictConfig:
        """Returns Hydra's own settings, given its `hydra.` and `hydra/` overrides."""
        with self._explained():
            return self.loader.load_configuration("hydra/sweep_root", list(words), RunMode.MULTIRUN)

    def compose(self, words: Sequence[str], values: Mapping[str, Any] | None = None) -> Composed:
        """Returns one job's config. `values` are set after `words`, by dotted key."""
        with self._explained():
            words = overrides.with_lists_joined([overrides.normalise(word) for word in words])
            data, choices, variant = self._with_own_target(words, values or {})
        config = validation.build(JobConfig, with_task_keys(data))
        notes = targets.notes_on_foreign_keys(config.target.name, _target_keys(data))
        for group, name in choices.items():
            found = self.files.find(f"{group}/{name}")
            if len(found) > 1:
                notes.append(f"{found[0]} is used in place of {found[1]}.")
        target = choices["target"] or config.target.name
        return Composed(config, choices["model"], target, notes, variant)

    def _with_own_target(
        self, words: list[str], values: Mapping[str, Any]
    ) -> tuple[Any, dict[str, str | None], str]:
        """Returns what `_job_data` does, with the model file's settings for the chosen target, and
        that entry's variant."""
        named = [overrides.value_of(word) for word in words if word.startswith("target=")]
        # Any other name can only be an entry of the model file, which Hydra does not know.
        is_for_hydra = not named or named[-1] == "null" or self.files.find(f"target/{named[-1]}")
        others = [word for word in words if not word.startswith("target=")]
        data, choices = self._job_data(words if is_for_hydra else others, values)
        model = data.get("model")
        given = model.get("targets") if isinstance(model, dict) else None
        own = own_targets.by_name(given, self.options("target")) if given else {}
        chosen = own.get(named[-1]) if named else next(iter(own.values()), None)
        if chosen:
            settings = own_targets.as_job_keys(chosen.file, chosen.settings)
            data, choices = self._job_data([f"target={chosen.file}", *others], values, settings)
        elif not is_for_hydra:
            raise self._missing(f"target/{named[-1]}", own)
        if isinstance(data.get("model"), dict):
            data["model"]["targets"] = {name: each.settings for name, each in own.items()}
        return data, choices, chosen.variant if chosen else ""

    def _job_data(
        self,
        words: list[str],
        values: Mapping[str, Any],
        settings: own_targets.Settings | None = None,
    ) -> tuple[Any, dict[str, str | None]]:
        """Returns the untyped config, and the file chosen for the model and for the target."""
        words = [w for w in words if not overrides.is_for_hydra(w) or "searchpath" in w]
        while "model=null" in words:  # Hydra takes null in a defaults list, but not here
            end = words.index("model=null") + 1
            words = [word for word in words[:end] if not word.startswith("model=")] + words[end:]
        tree, chosen = self.loader.job_tree(words, settings)
        for key, value in values.items():
            fields.type_at(JobConfig, key)
            OmegaConf.update(tree, key, value, force_add=True)
        data = OmegaConf.to_container(tree, resolve=True, throw_on_missing=True)
        return data, {group: chosen.get(group) for group in overrides.GROUPS}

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

    def _missing(self, path: str, also_known: Iterable[str] = ()) -> TfzooError:
        group, _, name = path.partition("/")
        if group == "hydra":
            group, _, name = path.rpartition("/")
            extra = _LAUNCHER_EXTRAS.get(name)
            cure = f"Run: pip install 'tfzoo[{extra}]'." if extra else "See `tfzoo list`."
            return TfzooError(f"There is no {group} '{name}' here. {cure}")
        known = list(dict.fromkeys([*self.options(group), *also_known]))
        return TfzooError(
            f"There is no {group} '{name}'.{did_you_mean(name, known)} `tfzoo list` shows them "
            f"all; your own goes in DIR/{group}/NAME.yaml, with --config-dir DIR."
        )


def _target_keys(data: Any) -> list[str]:
    """Returns the `target.*` keys that a file or an override has set."""
    return list(data.get("target") or ())


def _sweep_axis(override: Override) -> list[str]:
    """Returns one `key=value` word for each value that the override sweeps over."""
    key = override.get_key_element()
    if not override.is_sweep_override():
        return [f"{key}={override.get_value_element_as_str()}"]
    if not override.is_discrete_sweep():
        raise TfzooError(f"A sweep cannot count through {override.input_line}. List the values.")
    # Hydra puts backslashes before spaces and brackets, which `normalise` would take as typed.
    values = [
        overrides.quoted(value) if isinstance(value, str) and value != text else text
        for value, text in zip(
            override.sweep_iterator(), override.sweep_string_iterator(), strict=True
        )
    ]
    if values:
        return [f"{key}={value}" for value in values]
    raise TfzooError(f"{override.input_line} matches nothing. See `tfzoo list`.")


def _reason(error: BaseException) -> str:
    """Returns Hydra's or OmegaConf's message on one line, with its key and its causes."""
    key = getattr(error, "full_key", None)
    lines = [line for line in str(error).splitlines() if not line.startswith("    ")]
    text = " ".join(lines).replace("'++", "'").replace(" ++", " ")
    cause = f" ({_reason(error.__cause__)})" if error.__cause__ else ""
    return (f"{key}: {text}" if key else text) + cause
