"""The only calls into Hydra's private modules, for which `pyproject.toml` holds Hydra at 1.3.

The public `hydra.compose` builds Hydra's own `hydra` node for each job. That takes 120 ms a job
in place of 30 ms, which would more than double `tfzoo list`. It also needs Hydra's global state,
which a program that calls `tfzoo.convert` from its own Hydra app has taken.
"""

from collections.abc import Mapping
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf


class Loader(ConfigLoaderImpl):
    """Hydra's config loader for one search path, apart from Hydra's global state."""

    def __init__(self, search_path: str) -> None:
        super().__init__(create_config_search_path(search_path))

    def job_tree(
        self, words: list[str], settings: Mapping[str, Any] | None = None
    ) -> tuple[DictConfig, dict[str, str | None]]:
        """Returns a job's config without the `hydra` node, and the file chosen for each group.

        `settings`, by dotted key, come after the files and before the words.
        """
        parsed, files = self._parse_overrides_and_create_caching_repo("config", words)
        parsed = [each for each in parsed if not each.is_hydra_override()]
        self.validate_sweep_overrides_legal(parsed, RunMode.RUN, from_shell=True)
        defaults = create_defaults_list(
            files, "config", parsed, prepend_hydra=False, skip_missing=False
        )
        tree = self._compose_config_from_defaults_list(defaults.defaults, files)
        for key, value in (settings or {}).items():
            OmegaConf.update(tree, key, value, force_add=True)
        self._apply_overrides_to_config(defaults.config_overrides, tree)
        return tree, defaults.overrides.known_choices

    def launch_context(self, settings: DictConfig) -> HydraContext:
        """Returns what a launcher needs, which Hydra has no public way to make."""
        return HydraContext(config_loader=self, callbacks=Callbacks(settings))
