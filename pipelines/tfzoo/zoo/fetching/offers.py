"""The results that a zoo offers, and which of them a name means."""

from dataclasses import dataclass, field

from tfzoo.pipeline.kept import MARK
from tfzoo.zoo.rebuild.records import Figures, Index, JobRecord
from tfzoo_runtime.errors import TfzooError, did_you_mean, listing

PREVIOUS = "previous"  # stands for the version that the current one replaced


@dataclass(frozen=True)
class Offer:
    """One version of one model on one target."""

    name: str  # MODEL/TARGET
    version: str
    current: bool  # if not, it is an earlier version that the zoo has kept
    failing: bool  # the last rebuild of this model and target failed
    folder: str = field(repr=False)  # within the zoo
    figures: Figures = field(repr=False)  # its date, files, accuracy, doubts and source

    @property
    def pinned_name(self) -> str:
        """The name that means this version for as long as the zoo keeps it."""
        return f"{self.name}{MARK}{self.version}"


def offers(index: Index) -> list[Offer]:
    """Returns each current result, followed by its earlier versions, the latest first."""
    return [offer for job in sorted(index.known, key=_name) for offer in _offers_of(job)]


def find(index: Index, wanted: str) -> Offer:
    """Returns the result for `MODEL/TARGET`, or for `MODEL/TARGET@VERSION`."""
    name, version = split(wanted)
    jobs = {_name(job): job for job in index.known}
    if name not in jobs:
        of_model = [known for known, job in jobs.items() if job.model == name]
        hint = f" It has {listing(of_model, 10)}." if of_model else did_you_mean(name, jobs)
        raise TfzooError(f"The zoo has no result '{name}'.{hint} `tfzoo pull ZOO` lists them.")
    found = _offers_of(jobs[name])
    if not found:
        raise TfzooError(f"{name} has never been built well. Its last error: {jobs[name].error}")
    by_version = {offer.version: offer for offer in found}
    by_version |= dict(zip(("", PREVIOUS), found, strict=False))
    if version not in by_version:
        raise TfzooError(
            f"The zoo keeps no version '{version}' of {name}. "
            f"It has {listing((offer.version for offer in found), 10)}."
        )
    return by_version[version]


def split(wanted: str) -> tuple[str, str]:
    """Returns the name, and the version or else nothing."""
    model, slash, rest = wanted.strip().rstrip("/").rpartition("/")
    target, _, version = rest.partition(MARK)
    return model + slash + target, version


def _name(job: JobRecord) -> str:
    return f"{job.model}/{job.target}"


def _offers_of(job: JobRecord) -> list[Offer]:
    if not (job.last_good and job.folder):
        return []
    places = [
        (job.folder, job.last_good),
        *((each.folder, each.figures) for each in job.earlier),
    ]
    return [
        Offer(_name(job), figures.version, number == 0, not job.ok, folder, figures)
        for number, (folder, figures) in enumerate(places)
    ]
