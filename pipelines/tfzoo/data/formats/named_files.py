"""Finds the files that a list of labels names, often by the paths of another machine."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from tfzoo_runtime.errors import TfzooError, listing


def as_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))


class NamedFiles:
    """All files of one named folder come from one real folder, so no namesake stands in."""

    def __init__(
        self,
        named_in: Path,
        names: Callable[[], Iterable[str]],
        root: Path | None,
        usual_folders: Sequence[Path],
    ) -> None:
        self._named_in, self._names, self._root = named_in, names, root
        self._folders = [root] if root else list(dict.fromkeys(usual_folders))

    def find(self, name: str) -> Path:
        path = as_path(name)
        if (file := self._homes[path.parent] / path.name).is_file():
            return file
        raise TfzooError(
            f"{self._named_in} names the file '{name}', which is not in {file.parent}. "
            "Restore it, or give its folder as model.data.root (--root)."
        )

    @cached_property
    def _homes(self) -> dict[PurePosixPath, Path]:
        """For each named folder, the candidate that holds most of its files."""
        found: dict[PurePosixPath, Counter[Path]] = {}
        for path in map(as_path, self._names()):
            if path.parent not in found:
                found[path.parent] = Counter(dict.fromkeys(self._candidates(path.parent), 0))
            if len(counts := found[path.parent]) > 1:
                counts.update(folder for folder in list(counts) if (folder / path.name).is_file())
        homes = {named: counts.most_common(1)[0][0] for named, counts in found.items()}
        self._require_distinct(homes)
        return homes

    def _candidates(self, named: PurePosixPath) -> list[Path]:
        """Returns the folders that match the longest end of the named one."""
        as_written = [Path(named)] if Path(named).is_absolute() and Path(named).is_dir() else []
        if as_written and not self._root:
            return as_written
        parts = named.relative_to(named.anchor).parts
        for start in range(len(parts)):
            inner = (folder.joinpath(*parts[start:]) for folder in self._folders)
            if existing := [folder for folder in inner if folder.is_dir()]:
                return existing + as_written
        return self._folders + as_written

    def _require_distinct(self, homes: dict[PurePosixPath, Path]) -> None:
        sharing = Counter(homes.values())
        named_as: dict[Path, set[PurePosixPath]] = defaultdict(set)
        for path in map(as_path, self._names()):
            if sharing[home := homes[path.parent]] > 1:
                (names := named_as[home / path.name]).add(path)
                if len(names) > 1:
                    raise TfzooError(
                        f"{self._named_in} names {listing(sorted(names))}, and there is only "
                        f"{home / path.name}. Restore their folders, or give the folder that "
                        "holds them as model.data.root (--root)."
                    )
