"""The spectrogram and the cepstrum of TensorFlow's speech commands models."""

import numpy as np

from tfzoo.graph.node import Node
from tfzoo.graph.terms import Term
from tfzoo.lowering.rules import rule

_LEAST_ENERGY = 1e-12


@rule("AudioSpectrogram")
def _spectrogram(node: Node, audio: Term) -> list[Term]:
    """Returns [channels, frames, bins], for audio of the shape [samples, channels]."""
    width, stride = node.attr("window_size"), node.attr("stride")
    padded_width = 1 << (width - 1).bit_length()
    count = (audio.shape[0] + (stride - width)).pair("Maximum", 0) // stride
    samples = (count.arange() * stride).expand(1) + np.arange(width)
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(width) / width)
    frames = audio.transpose(1, 0).take(samples, axis=1) * hann
    frames = frames.padded((0, 0), (0, 0), (0, padded_width - width))
    spectrum = frames.op("RFFT", [padded_width])
    magnitude = spectrum.op("ComplexAbs", Tout=np.float32)
    return [magnitude * magnitude if node.attr("magnitude_squared") else magnitude]


def _mel_weights(node: Node, bins: Term, sample_rate: Term) -> Term:
    """Returns the triangular filters, as [bins, channels]."""
    lowest = node.attr("lower_frequency_limit", 20.0)
    highest = node.attr("upper_frequency_limit", 4000.0)
    channels = node.attr("filterbank_channel_count", 40)
    first_mel, last_mel = np.log1p(np.array([lowest, highest]) / 700)
    hertz_per_bin = sample_rate.cast(np.float32) * 0.5 / (bins - 1).cast(np.float32)
    numbers = bins.arange().cast(np.float32).expand(1)
    mel = (numbers * hertz_per_bin / 700 + 1).op("Log")
    in_spacings = (mel - first_mel) * ((channels + 1) / (last_mel - first_mel))
    triangles = (1 - (in_spacings - np.arange(1, channels + 1)).op("Abs")).op("Relu")
    first_bin = (hertz_per_bin.constant(lowest) / hertz_per_bin + 1.5).op("Floor")
    return triangles * numbers.flag("GreaterEqual", first_bin)


@rule("Mfcc")
def _cepstrum(node: Node, power: Term, sample_rate: Term) -> list[Term]:
    tracks, frames, bins = power.sizes(3)
    channels = node.attr("filterbank_channel_count", 40)
    coefficients = node.attr("dct_coefficient_count", 13)
    energy = power.op("Sqrt").reshape(-1, bins) @ _mel_weights(node, bins, sample_rate)
    angles = np.outer(np.arange(channels) + 0.5, np.arange(coefficients)) * np.pi / channels
    cosines = np.cos(angles) * np.sqrt(2 / channels)
    cepstrum = energy.pair("Maximum", _LEAST_ENERGY).op("Log") @ cosines
    return [cepstrum.reshape(tracks, frames, coefficients)]
