"""The samples that a model is calibrated on and checked with."""
