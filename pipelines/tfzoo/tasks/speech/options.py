"""Settles a speech model's options, from the user's, the source's and the usual ones."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from tfzoo.records.doubt import Alternative, Doubt
from tfzoo.tasks.speech.features import KINDS, Features
from tfzoo_runtime.errors import TfzooError, did_you_mean

ENGLISH = " abcdefghijklmnopqrstuvwxyz'"
NAMES = ("features", "config", "alphabet", "num_audio_features", *Features.model_fields)
MEL_BANDS = 64
_MFCC_BANDS = 13
_KEY = "model.processing_options"


class SpeechSettings(NamedTuple):
    """How a recording becomes features, and logits become text."""

    features: Features
    alphabet: str | list[str]
    guessed_kind: str | None  # its name in `KINDS`, where nothing tells the features

    def doubts(self, bands: int) -> list[Doubt]:
        if self.guessed_kind is None:
            return []
        kinds = sorted(KINDS, key=lambda kind: kind != self.guessed_kind)
        fitting = [kind for kind in kinds if kind == self.guessed_kind or _fits(kind, bands)]
        return [
            Doubt.between(
                "features",
                f"The graph takes {bands} bands, and does not record of which audio features. "
                "The wrong ones give wrong transcripts.",
                [Alternative.of(kind, {f"{_KEY}.features": kind}) for kind in fitting],
                f"Or convert with the training config, as {_KEY}.config=FILE.",
            )
        ]


def chosen(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the options that are set, with those that `features` stands for."""
    for name in options:
        if name not in NAMES:
            raise TfzooError(
                f"{_KEY}: speech has no option '{name}'.{did_you_mean(str(name), NAMES)} "
                f"It takes {', '.join(NAMES)}."
            )
    given = {name: value for name, value in options.items() if value is not None}
    kind = given.pop("features", "auto")
    if kind not in ("auto", *KINDS):
        raise TfzooError(
            f"There are no features named '{kind}'. "
            f"Set {_KEY}.features to one of: auto, {', '.join(KINDS)}."
        )
    return given if kind == "auto" else _options_of(kind) | given


def settle(
    options: Mapping[str, Any], source: Mapping[str, Any], bands: int, reads_lengths: bool
) -> SpeechSettings:
    """Returns the settings of a model with so many bands. `options` go before the `source`'s."""
    known = {**source, **chosen(options)}
    guess = None if "input_type" in known else _usual_kind(bands, reads_lengths)
    if guess:
        known = _options_of(guess) | known
    if known.get("num_audio_features", bands) != bands:
        raise TfzooError(
            f"The model takes {bands} bands, but num_audio_features is "
            f"{known['num_audio_features']}. Give its own config in {_KEY}.config."
        )
    try:
        features = Features.model_validate(known)
    except ValidationError as error:
        flaw = error.errors()[0]
        raise TfzooError(f"{_KEY}.{flaw['loc'][0]} is {flaw['input']!r}. {flaw['msg']}.") from error
    alphabet = known.get("alphabet", ENGLISH)
    if not isinstance(alphabet, str | list):
        raise TfzooError(f"{_KEY}.alphabet is {alphabet!r}. Give a quoted text, or a list.")
    return SpeechSettings(features, alphabet, guess)


def _options_of(kind: str) -> dict[str, Any]:
    return KINDS[kind].model_dump(exclude_unset=True)


def _fits(kind: str, bands: int) -> bool:
    try:
        KINDS[kind].require_fit(bands)
    except TfzooError:
        return False
    return True


def _usual_kind(bands: int, reads_lengths: bool) -> str:
    if bands == MEL_BANDS:
        # Of the usual recipes with mel bands, only Jasper's pads and masks by the lengths.
        return "mel" if reads_lengths else "filterbank"
    return "mfcc" if bands == _MFCC_BANDS else "spectrogram"
