"""Hydra's view of the config files: the user's folders first, then the bundled one."""

import copy
import json
import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from tfzoo.records.manifest import MANIFEST, Manifest
from tfzoo.storage import paths
from tfzoo.storage.cache import ENTRY_RECORD
from tfzoo_runtime.errors import TfzooError

_SUFFIXES = (".yaml", ".yml")
# How a user's file that replaces a bundled one, and extends it, refers to that one.
_BUNDLED = "_bundled_"


class ConfigFiles(ConfigSource):
    """A config source that, unlike Hydra's, reads `.yml` and a BOM, and lets a user's file win."""

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider=provider, path=path)
        self.folders = [*map(Path, json.loads(self.path)), paths.CONF]

    @staticmethod
    def scheme() -> str:
        return "tfzoo"

    @classmethod
    def address(cls, user_folders: list[Path]) -> str:
        """Returns the entry of Hydra's search path that stands for these folders."""
        return f"{cls.scheme()}://{json.dumps([str(folder) for folder in user_folders])}"

    def find(self, config_path: str) -> list[Path]:
        """Returns the files of that name; the first is the one in force."""
        name = config_path.removesuffix(".yaml")
        folders = [paths.CONF] if _BUNDLED in name else self.folders
        name = name.replace(_BUNDLED, "")
        found = []
        for folder in folders:
            group, _, stem = name.rpartition("/")
            files = [file for file in _yaml_files(folder / group) if file.stem == stem]
            if len(files) > 1:
                raise TfzooError(f"Both {files[0]} and {files[1].name} exist. Remove one.")
            found += files
        # A config.yaml in the user's folder is some other program's.
        return found[-1:] if name == "config" else found

    def heading(self, config_path: str) -> str:
        """Returns the comment on a file's first line."""
        line = self.find(config_path)[0].read_text("utf-8-sig", "replace").partition("\n")[0]
        return line.lstrip("# ") if line.startswith("#") else ""

    def load_config(self, config_path: str) -> ConfigResult:
        file, *replaced = self.find(config_path)
        text, config = _read(file)
        _require_own_if_it_names_code(file, config)
        if config_path.startswith("model/"):
            _expand_data(config)
            _list_targets(config)
        defaults = config.get("defaults")
        if isinstance(defaults, str):
            config.defaults = defaults = [defaults]
        if replaced and defaults and file.stem in defaults:
            config.defaults = [_BUNDLED + each if each == file.stem else each for each in defaults]
        return ConfigResult(
            config=config,
            path=f"{self.scheme()}://{self.path}",
            provider=self.provider,
            header=self._get_header_dict(text[:512]),
        )

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return any(os.path.isdir(folder / config_path) for folder in self.folders)  # noqa: PTH112

    def is_config(self, config_path: str) -> bool:
        return bool(self.find(config_path))

    def list(self, config_path: str, results_filter: ObjectType | None = None) -> Any:
        groups = [folder / config_path for folder in self.folders]
        if results_filter == ObjectType.GROUP:
            return sorted({entry.name for group in groups for entry in group.glob("*/")})
        return sorted({file.stem for group in groups for file in _yaml_files(group)})


def _require_own_if_it_names_code(file: Path, config: DictConfig) -> None:
    """Refuses `code` in a file that came with a zoo, a result or a download."""
    pending, names_code = [OmegaConf.to_container(config)], False
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            names_code |= any(str(k).rpartition(".")[2] == "code" and v for k, v in item.items())
            pending += item.values()
        elif isinstance(item, list):
            pending += item
    for folder in file.resolve().parents if names_code else ():
        is_cached = (folder / ENTRY_RECORD).is_file()
        is_published = (folder / "report.html").is_file() or (folder / MANIFEST).is_file()
        # Any other parent, such as a shared temporary folder, may be huge and change as it is read.
        results = [folder / MANIFEST, *folder.glob(f"*/*/{MANIFEST}")] if is_published else []
        if is_cached or any(map(Manifest.read, results)):
            raise TfzooError(
                f"{file} sets model.code, but it lies in a zoo, a result or a download ({folder}). "
                "If you trust that code, copy the file to a folder of your own."
            )


def _expand_data(model: DictConfig) -> None:
    """Writes `data: PATH` as a mapping, so that `model.data.limit=9` can be merged with it."""
    data = dict(model.items_ex(resolve=False, keys=["data"])).get("data")
    if isinstance(data, str):
        model.data = {"path": data}


def _list_targets(model: DictConfig) -> None:
    """Puts a mapping of `targets` in a list, so that it replaces those of a file it extends."""
    targets = dict(model.items_ex(resolve=False, keys=["targets"])).get("targets")
    if isinstance(targets, DictConfig):
        model.targets = [targets]


def _yaml_files(folder: Path) -> list[Path]:
    names = os.listdir(folder) if os.path.isdir(folder) else []  # noqa: PTH112, PTH208 (any text)
    wanted = [name for name in names if name.lower().endswith(_SUFFIXES) and name[0] != "."]
    return [folder / name for name in sorted(wanted)]


def _read(file: Path) -> tuple[str, DictConfig]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        config = _parse(text)
    except UnicodeDecodeError as error:
        raise TfzooError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}," if error.problem_mark else ""
        raise TfzooError(f"{file}{line} is not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, OmegaConfBaseException, OSError, ValueError) as error:
        raise TfzooError(f"{file} cannot be read: {str(error).splitlines()[0]}") from error
    if not isinstance(config, DictConfig):
        raise TfzooError(f"{file} must hold `key: value` lines.")
    return text, copy.deepcopy(config)  # Hydra edits it


@lru_cache(maxsize=256)
def _parse(text: str) -> object:
    """Returns None unless the text is a mapping. A sweep reads the same files for every job."""
    root = yaml.compose(text)
    if not isinstance(root, yaml.MappingNode | None):
        return None
    names = list(_class_names(root, set()))
    for name in names:
        name.tag, name.style = "tag:yaml.org,2002:str", '"'
    return OmegaConf.create(yaml.serialize(root) if root and names else text)


def _class_names(node: yaml.Node | None, seen: set[int]) -> Iterator[yaml.ScalarNode]:
    """Yields the items of each list of `classes`, where YAML would retype no, 010 and 1.10."""
    if not isinstance(node, yaml.CollectionNode) or id(node) in seen:
        return
    seen.add(id(node))
    for item in node.value:
        key, value = item if isinstance(node, yaml.MappingNode) else (None, item)
        is_classes = key is not None and str(key.value).rpartition(".")[2] == "classes"
        if is_classes and isinstance(value, yaml.SequenceNode):
            yield from (name for name in value.value if isinstance(name, yaml.ScalarNode))
        yield from _class_names(value, seen)
