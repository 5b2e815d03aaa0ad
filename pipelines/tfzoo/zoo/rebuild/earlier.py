"""Lists a cell's earlier versions, and removes all but the last few."""

from pathlib import Path

from tfzoo.pipeline import kept
from tfzoo.storage.cache import Cache
from tfzoo.zoo.rebuild.figures import figures_of
from tfzoo.zoo.rebuild.records import CellRecord, EarlierVersion


def settle(cell: CellRecord, root: Path, cache: Cache, keep: int) -> list[EarlierVersion]:
    """Returns the versions that stay, the one that was replaced last first."""
    if not (cell.folder and cell.last_good):
        return []
    ranks = {each.figures.version: rank for rank, each in enumerate(cell.earlier)}
    found = list(kept.versions_of(root / cell.folder, cache))
    # Those that the index does not know were replaced since it was written.
    found.sort(key=lambda pair: pair[1].created, reverse=True)
    found.sort(key=lambda pair: ranks.get(pair[1].version, -1))
    staying: list[EarlierVersion] = []
    for folder, manifest in found:
        if manifest.version == cell.last_good.version:
            if cell.ok:  # otherwise a rebuild that was cut short may have replaced the original
                folder.remove()
        elif len(staying) < keep or not folder.remove():
            path = folder.path.relative_to(root).as_posix()
            staying.append(EarlierVersion(folder=path, figures=figures_of(manifest)))
    return staying
