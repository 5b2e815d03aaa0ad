"""Lists a job's earlier versions, and removes all but the last few."""

from pathlib import Path

from tfzoo.pipeline import kept
from tfzoo.records import changes
from tfzoo.storage.cache import Cache
from tfzoo.zoo.rebuild.figures import figures_of
from tfzoo.zoo.rebuild.records import EarlierVersion, Figures, JobRecord, VerificationFigures


def settle(job: JobRecord, root: Path, cache: Cache, keep: int) -> list[EarlierVersion]:
    """Returns the versions that stay, the one that was replaced last first."""
    if not (job.folder and job.last_good):
        return []
    ranks = {each.figures.version: rank for rank, each in enumerate(job.earlier)}
    found = list(kept.versions_of(root / job.folder, cache))
    # Those that the index does not know were replaced since it was written.
    found.sort(key=lambda pair: pair[1].created, reverse=True)
    found.sort(key=lambda pair: ranks.get(pair[1].version, -1))
    spared = _last_that_passed([figures_of(each) for _, each in found], job.last_good)
    staying: list[EarlierVersion] = []
    for folder, manifest in found:
        if manifest.version == job.last_good.version:
            if job.ok:  # otherwise a rebuild that was cut short may have replaced the original
                folder.remove()
        elif len(staying) < keep or manifest.version in spared or not folder.remove():
            path = folder.path.relative_to(root).as_posix()
            staying.append(EarlierVersion(folder=path, figures=figures_of(manifest)))
    return staying


def _last_that_passed(earlier: list[Figures], current: Figures) -> set[str]:
    """Returns the versions to go back to, where a worse result was let through the gate."""

    def is_better_verified(old: VerificationFigures) -> bool:
        now = current.verify
        is_livelier = bool({*now.constant} - {*old.constant})
        return old.verdict == "passed" and (now.verdict != "passed" or is_livelier)

    spared = [each.version for each in earlier if is_better_verified(each.verify)][:1]
    trained = (each for each in earlier if not each.sample)
    scored = [(e.accuracy, e.version) for e in trained if e.accuracy and e.accuracy.labelled]
    if scored:
        best, version = min(scored, key=lambda pair: pair[0].loss_from(0))  # the latest of equals
        now = current.accuracy
        if not best.is_comparable_with(now) or changes.fall(now, best, None):
            spared.append(version)
    return set(spared)
