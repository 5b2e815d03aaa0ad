import contextlib

import numpy as np
import pytest
import soundfile
from scipy import signal as scipy_signal
from scipy.io import wavfile

from scripts.samples.openseq2seq import tones
from tests.support import samples
from tfzoo import TfzooError, cli
from tfzoo.storage.paths import ZOO
from tfzoo.tasks.speech import features
from tfzoo.tasks.speech import task as speech
from tfzoo.tasks.speech.audio import read_audio

HELLO = ZOO / "openseq2seq" / "hello.wav"


def transcript(result, file, capsys):
    capsys.readouterr()
    assert cli.main(["predict", str(result.folder), str(file)]) == 0
    return capsys.readouterr().out.rstrip("\n")


def test_the_sample_reads_its_recording(capsys):
    assert transcript(samples.converted("openseq2seq", "ir"), HELLO, capsys) == "hello world"


@pytest.mark.parametrize(
    ("rate", "channels", "encode"),
    [
        (44100, 2, lambda x: (x * 32767).astype(np.int16)),
        (48000, 1, lambda x: x.astype(np.float32)),
        (22050, 1, lambda x: (x * 127 + 128).astype(np.uint8)),
    ],
)
def test_any_rate_channels_and_sample_format(rate, channels, encode, tmp_path, capsys):
    signal = scipy_signal.resample_poly(tones("zoo keeper", np.random.default_rng(0)), rate, 16000)
    sides = np.stack([0 * signal, signal], axis=1)[:, -channels:]
    wavfile.write(tmp_path / "a.wav", rate, encode(sides))

    result = samples.converted("openseq2seq", "ir")
    assert transcript(result, tmp_path / "a.wav", capsys) == "zoo keeper"


def test_flac_is_read(tmp_path, capsys):
    soundfile.write(tmp_path / "a.flac", *soundfile.read(HELLO))
    result = samples.converted("openseq2seq", "ir")
    assert transcript(result, tmp_path / "a.flac", capsys) == "hello world"


def test_a_recording_without_a_whole_frame_is_refused(tmp_path, capsys):
    (tmp_path / "a.wav").write_bytes(HELLO.read_bytes()[:60])
    folder = samples.converted("openseq2seq", "ir").folder
    assert cli.main(["predict", str(folder), str(tmp_path / "a.wav")]) != 0
    assert "less than 20 ms" in capsys.readouterr().err


def test_audio_longer_than_the_window_is_read_in_pieces(tmp_path, capsys):
    text = "the quick brown fox jumps"
    wavfile.write(tmp_path / "a.wav", 16000, tones(text, np.random.default_rng(0)))
    whole = transcript(samples.converted("openseq2seq", "ir"), tmp_path / "a.wav", capsys)
    windowed = samples.converted("openseq2seq", "ir_myriad", "model.window=128")

    assert len(whole) > 20
    assert transcript(windowed, tmp_path / "a.wav", capsys) == whole


@pytest.mark.parametrize("frames", [1, 64, 65, 96, 97, 333])
def test_pieces_cover_every_step_once(frames):
    steps = np.arange(frames)
    kept = [steps[taken][::2][keep] for taken, keep in speech._pieces(frames, 64, 2)]
    np.testing.assert_array_equal(np.concatenate(kept), steps[::2])


def test_decoding_merges_repeats_and_drops_blanks():
    assert speech.decode(np.eye(3)[[0, 0, 2, 0, 1, 1, 2]], "ab") == "aab"
    with pytest.raises(TfzooError, match="has 2 symbols, but its config names 3"):
        speech.decode(np.eye(3), "abc")


def test_the_spectrogram_is_scipys_in_standard_units():
    noise = np.random.default_rng(0).standard_normal(320 + 15 * 160)
    *_, spectrum = scipy_signal.spectrogram(
        noise, 1, np.hanning(320), 320, 160, detrend=False, mode="complex"
    )
    expected = np.log(np.abs(spectrum.T[:, :160]))
    expected = (expected - expected.mean()) / expected.std()

    np.testing.assert_allclose(
        features.KINDS["spectrogram"](noise * 1000, 160), expected, atol=0.02
    )


@pytest.mark.parametrize(("kind", "band", "frames"), [("mel", 21, 101), ("filterbank", 22, 104)])
def test_a_tone_lands_in_its_mel_band(kind, band, frames):
    """1 kHz is 15 of 45.2 on Slaney's scale, and 1000 of 2840 on HTK's."""
    time = np.arange(16000) / 16000
    signal = np.sin(2 * np.pi * 1000 * time) * (time > 0.9)
    signal += 0.01 * np.random.default_rng(0).standard_normal(16000)
    values = features.KINDS[kind](signal, 64)

    assert values.shape == (frames, 64)
    assert abs(values[92:98].mean(axis=0).argmax() - band) <= 1


def test_mfccs_are_the_liftered_cosine_transform_of_twice_as_many_bands():
    noise = 1000 * np.random.default_rng(0).standard_normal(4000)
    energies = features.KINDS["filterbank"](noise, 26)
    order = np.arange(1, 13)
    cosines = np.cos(np.pi * (np.arange(26)[:, None] + 0.5) * order / 26)
    expected = energies @ cosines * (1 + 13 * np.sin(np.pi * order / 26))
    actual = features.KINDS["mfcc"](noise, 13)[:, 1:]
    assert np.corrcoef(expected.ravel(), actual.ravel())[0, 1] > 0.99999


@pytest.mark.parametrize(("backend", "frames"), [("psf", 49), ("librosa", 51)])
def test_the_window_sets_the_frames_and_the_bins(backend, frames):
    kind = features.Features(
        backend=backend, sample_freq=8000, window_size=0.04, window_stride=0.02, pad_to=0
    )
    values = kind(1000 * np.sin(2 * np.pi * 1000 * np.arange(8000) / 8000), 161)
    assert values.shape == (frames, 161)
    assert values[20].argmax() == 1000 * 0.04


@pytest.mark.parametrize("kind", features.KINDS)
def test_silence_has_finite_features(kind):
    assert np.isfinite(features.KINDS[kind](np.zeros(400), 64)).all()


def test_a_damaged_recording_is_refused_or_read(tmp_path):
    rng, file = np.random.default_rng(0), tmp_path / "a.wav"
    for content in (b"", b"ID3 not a wave", HELLO.read_bytes()[:30]):
        file.write_bytes(content)
        with pytest.raises(TfzooError, match=r"a\.wav"):
            read_audio(file, 16000)
    for _ in range(300):
        content = bytearray(HELLO.read_bytes()[:2000])
        content[rng.integers(44)] = rng.integers(256)
        file.write_bytes(content)
        with contextlib.suppress(TfzooError):
            assert np.isfinite(read_audio(file, 16000)).all()
