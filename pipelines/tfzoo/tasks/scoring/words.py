"""The error rates of words and characters."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import jiwer

from tfzoo.records.labels import Transcript
from tfzoo.tasks.base import Score
from tfzoo.tasks.speech.options import ENGLISH
from tfzoo_runtime.errors import listing

if TYPE_CHECKING:
    from tfzoo_runtime import Model

_ALIGNERS: dict[str, Callable[[str, str], jiwer.WordOutput | jiwer.CharacterOutput]] = {
    "WER": jiwer.process_words,
    "CER": jiwer.process_characters,
}


class ErrorRates(Score[str, str]):
    lower_is_better = True

    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        of_source = model.facts.get("source_options", {}).get("alphabet", ENGLISH)
        symbols = model.processing_options.get("alphabet") or of_source
        self._alphabet = set("".join(map(str, symbols)).lower())
        self._errors: Counter[str] = Counter()
        self._lengths: Counter[str] = Counter()
        self._unwritable: set[str] = set()

    def truth_in(self, labels: Transcript, value: str) -> str:
        if new := {*self._plain(labels.text)} - self._alphabet - {" "}:
            self._unwritable |= new
            shown = listing(sorted(self._unwritable), 10)
            self.notes = [f"The transcripts hold symbols that the model cannot write: {shown}."]
        return labels.text

    def as_truth(self, value: str) -> str:
        return value

    def add(self, value: str, truth: str) -> float:
        rates = {}
        for metric, align in _ALIGNERS.items():
            found = align(self._plain(truth), self._plain(value))
            errors = found.substitutions + found.deletions + found.insertions
            length = found.substitutions + found.deletions + found.hits
            self._errors[metric] += errors
            self._lengths[metric] += length
            rates[metric] = errors / max(length, 1)
        return rates["CER"]

    def figures(self) -> dict[str, float]:
        return {name: self._errors[name] / length for name, length in (+self._lengths).items()}

    def _plain(self, text: str) -> str:
        """Returns the words in lower case, without punctuation that the model cannot write."""
        text = unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")
        for mark in set(text) - self._alphabet:
            kind = unicodedata.category(mark)
            if kind.startswith("P"):
                text = text.replace(mark, " " if kind == "Pd" else "")  # a dash parts words
        return " ".join(text.split())


SCORE = ErrorRates
