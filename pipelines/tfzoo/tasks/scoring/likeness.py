"""SSIM and PSNR of a picture against the source's."""

import math
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from skimage.metrics import mean_squared_error, structural_similarity

from tfzoo.tasks.base import Score

if TYPE_CHECKING:
    from tfzoo_runtime import Model

_WINDOW = 7
_HIGHEST_PSNR = 100.0  # stands for equal pictures, as JSON has no infinity


class Likeness(Score[Image.Image, Image.Image]):
    def __init__(self, model: "Model") -> None:
        super().__init__(model)
        self._samples, self._ssim, self._squared_error = 0, 0.0, 0.0

    def as_truth(self, value: Image.Image) -> Image.Image:
        return value

    def add(self, value: Image.Image, truth: Image.Image) -> float:
        made, wanted = (np.atleast_3d(np.asarray(each)) for each in (value, truth))
        largest_odd = (min(truth.size) - 1) // 2 * 2 + 1
        window = min(_WINDOW, largest_odd)
        ssim = structural_similarity(
            made, wanted, win_size=window, channel_axis=2, use_sample_covariance=window > 1
        )
        self._samples += 1
        self._ssim += ssim
        self._squared_error += mean_squared_error(made, wanted)
        return 1 - ssim

    def figures(self) -> dict[str, float]:
        error = self._squared_error / self._samples
        psnr = 10 * math.log10(255**2 / error) if error else math.inf
        return {"SSIM": self._ssim / self._samples, "PSNR": min(psnr, _HIGHEST_PSNR)}


SCORE = Likeness
