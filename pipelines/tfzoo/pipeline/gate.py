"""Keeps a result that changed for the worse from replacing the last good one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tfzoo.config.zoo import GateConfig
from tfzoo.records import changes
from tfzoo.records.manifest import Manifest
from tfzoo_runtime.errors import TfzooError, listing

NAME = "gate"  # stands for the stage in a failed run's manifest


def check(gate: GateConfig, new: Manifest, last: Manifest | None, in_zoo: bool) -> None:
    """Raises an error if `new` may not replace `last`. What cannot be checked becomes a note."""
    if gate.accept:
        return
    # The two are compared as they are stored.
    stored, good = new.shareable(), last.shareable() if last and last.ok else None
    doubts = changes.new_doubts(stored.doubts, good.doubts if good else [])
    objections = [f"A doubt is new: {doubt}" for doubt in doubts if gate.doubts]
    change = _Change(gate, stored, good, in_zoo) if good else None
    objections += change.objections() if change else ()
    if objections:
        new.failed_stage = NAME
        only = " for this model alone" if in_zoo else ""
        raise TfzooError(
            f"The gate stopped this result. {' '.join(objections)} "
            f"To accept that, run the command once{only} with gate.accept=true."
        )
    new.notes.extend(_blind_spots(gate, stored, good))
    if change and new.accuracy:
        new.accuracy = replace(new.accuracy, best=change.better_accuracy())


@dataclass(frozen=True)
class _Change:
    """A new result, beside the good one that it would replace."""

    gate: GateConfig
    new: Manifest
    good: Manifest
    in_zoo: bool

    @property
    def other_source(self) -> str | None:
        return changes.other_source(self.new.source, self.good.source)

    def guards(self, key: bool | None) -> bool:
        """Outside a zoo, only a retrain can cost a model that cannot be converted again."""
        if key is not None:
            return key
        is_same_job = (self.new.model, self.new.target) == (self.good.model, self.good.target)
        are_trained = not (self.new.sample or self.good.sample)
        return self.in_zoo or bool(is_same_job and are_trained and self.other_source)

    def insists(self, key: bool | None) -> bool:
        """Whether a check that was switched off counts as failed."""
        return self.in_zoo if key is None else key

    def objections(self) -> Iterator[str]:
        if self.gate.source and self.other_source:
            yield f"The source changed: {self.other_source}."
        if self.in_zoo and self.new.sample and not self.good.sample:
            yield "It is the bundled sample, and the last result is a trained model."
        if self.gate.drift:
            yield from self._drift()
        if self.guards(self.gate.verified):
            yield from self._verification()
        if self.guards(self.gate.accuracy):
            yield from self._accuracy()

    def _drift(self) -> Iterator[str]:
        new, old = self.new.converted.verify, self.good.converted.verify
        if not (old and old.get("fingerprint")):
            return
        if not (new and new.get("fingerprint")):
            yield "It was not verified, so its drift is unknown."
        elif drift := changes.drift(new, old):
            yield f"Its outputs drifted: {drift}."
        elif self.other_source and not changes.same_probe(new, old):
            yield "Its drift is unknown, as both the source and the synthetic inputs changed."

    def _verification(self) -> Iterator[str]:
        new, old = self.new.converted.verify, self.good.converted.verify
        if not (new and old and old["verdict"] == "passed"):
            return
        if new["verdict"] == "skipped":
            if self.insists(self.gate.verified):
                yield "It was not verified, and the last result was."
        elif new["verdict"] != "passed":
            yield f"The last result was verified, and this one is {new['summary']}."
        else:
            dead = sorted({*new.get("constant", ())} - {*old.get("constant", ())})
            if dead and ("constant" in old or self.other_source):  # old releases do not record it
                yield f"It gives the same {listing(dead)} for every input, unlike the last result."

    def _accuracy(self) -> Iterator[str]:
        new, old = self.new.accuracy, self.good.accuracy
        # A bundled sample's data is too little to decide by.
        if old is None or (self.good.sample and not self.gate.accuracy):
            return
        if not (new and old.is_comparable_with(new)):
            if old.labelled and self.insists(self.gate.accuracy):
                yield f"It has no {old.metric} on labelled data to compare."
        elif self.new.version != self.good.version and new.loss_from(old.result) > 0:
            # Measuring from the best keeps small falls from adding up.
            best = old if old.best is None else replace(old, result=old.best)
            if fall := changes.fall(new, best, self.gate.max_drop):
                yield f"Its accuracy fell: {fall}."

    def better_accuracy(self) -> float | None:
        """Returns the best earlier figure, if it beats the new one and seems of the same data."""
        new, old = self.new.accuracy, self.good.accuracy
        if not (new and old and old.is_comparable_with(new) and old.samples == new.samples):
            return None
        is_other_data = self.new.version == self.good.version and new.result != old.result
        best = old.result if old.best is None else old.best
        is_kept = self.guards(self.gate.accuracy) and not is_other_data
        return best if is_kept and new.loss_from(best) > 0 else None


def _blind_spots(gate: GateConfig, new: Manifest, good: Manifest | None) -> Iterator[str]:
    now, before = new.converted.verify, good.converted.verify if good else None
    if gate.drift and not (now and now.get("fingerprint")):
        yield "gate.drift sees nothing, as it needs verification."
    elif gate.drift and now and before and not changes.same_probe(now, before):
        yield "gate.drift had nothing to compare with, as the last result had no such outputs."
    if gate.accuracy and not (new.accuracy and new.accuracy.labelled):
        yield "gate.accuracy cannot see a worse model, as it needs labelled model.data."
