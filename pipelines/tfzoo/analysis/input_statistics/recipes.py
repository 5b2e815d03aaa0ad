"""Names the usual preparation of data that fits a mean and a deviation."""

import math
from typing import NamedTuple


class Recipe(NamedTuple):
    """A way to prepare data."""

    text: str
    range: tuple[float, float] | None = None


class _Pictures(NamedTuple):
    """What the pixels of one kind of data set are like, from 0 to 255."""

    share: float  # of all data sets
    mean: float
    mean_spread: float
    std: float
    std_spread: float  # of its logarithm


NONE = Recipe("")
STANDARDISED = Recipe("standardised to mean 0 and deviation 1")
_CENTRED = Recipe("pixels from 0 to 255, less their mean")
_SCALINGS = {  # each with its share of all models
    Recipe("pixels scaled to 0 to 1", (0, 1)): 0.35,
    Recipe("pixels scaled to -1 to 1", (-1, 1)): 0.25,
    Recipe("pixels from 0 to 255", (0, 255)): 0.15,
    Recipe("pixels scaled to -0.5 to 0.5", (-0.5, 0.5)): 0.04,
}
_CENTRINGS = {STANDARDISED: (0.12, 1.05, 0.2), _CENTRED: (0.09, 62, 0.3)}  # share, std, its spread
_KINDS = (
    _Pictures(0.7, 115, 25, 62, 0.25),  # photographs
    _Pictures(0.2, 45, 25, 72, 0.3),  # digits and scans on black
    _Pictures(0.1, 215, 25, 65, 0.35),  # print and drawings on white
)
_OFF_CENTRE = 0.15  # how far a mean that was subtracted is from the data's own, in deviations
_FARTHEST = 3.0  # in spreads
_CLEAR_LEAD = 3  # a recipe that is not so many times as likely as the next is named with it


def fitting_recipe(mean: float, std: float, *, is_picture: bool) -> Recipe:
    """Returns the likeliest recipe, which names two where it is close, or else `NONE`."""
    likelihoods = {
        recipe: share * _density(mean / std, 0, _OFF_CENTRE, std / usual, spread) / std
        for recipe, (share, usual, spread) in _CENTRINGS.items()
        if is_picture or recipe is STANDARDISED
    }
    for recipe, share in _SCALINGS.items() if is_picture else ():
        likelihoods[recipe] = share * _as_pixels(mean, std, *recipe.range or (0, 1))
    ranked = sorted(filter(likelihoods.get, likelihoods), key=lambda each: -likelihoods[each])
    if len(ranked) > 1 and likelihoods[ranked[0]] < _CLEAR_LEAD * likelihoods[ranked[1]]:
        return Recipe(f"{ranked[0].text}, or {ranked[1].text}")
    return ranked[0] if ranked else NONE


def _as_pixels(mean: float, std: float, black: float, white: float) -> float:
    """Returns how likely the moments are for pixels that were scaled to this range."""
    if not black < mean < white:
        return 0
    scale = 255 / (white - black)
    pixel_mean, pixel_std = (mean - black) * scale, std * scale
    return scale * sum(
        kind.share
        * _density(pixel_mean, kind.mean, kind.mean_spread, pixel_std / kind.std, kind.std_spread)
        for kind in _KINDS
    )


def _density(
    mean: float, usual: float, spread: float, std_ratio: float, std_spread: float
) -> float:
    """Returns a normal density of the mean and the log of the deviation, or 0 far from its peak."""
    distance = math.hypot((mean - usual) / spread, math.log(std_ratio) / std_spread)
    return math.exp(-(distance**2) / 2) / (spread * std_spread) if distance <= _FARTHEST else 0
