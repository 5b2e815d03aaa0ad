"""What a model's first layers tell of the inputs that it was trained on."""

from tfzoo.analysis.input_statistics.reading import foresee, pixel_inputs, trained_on

__all__ = ["foresee", "pixel_inputs", "trained_on"]
