"""A speech model's options: measured, read from its config, guessed aloud, or refused."""

import json

import numpy as np
import pytest
import soundfile

import tfzoo
from tests.support import samples, twins
from tests.support.twins import v1
from tfzoo import TfzooError
from tfzoo.tasks.speech.python_config import UNKNOWN, read_assignments
from tfzoo.tasks.speech.task import TASK
from tfzoo.tf import tf

BINS = {"x": 10, "y": 20, "z": 30}  # of a spectrogram with 25 Hz to a bin
CONFIG = """
import os
from open_seq2seq.data import Speech2TextDataLayer
os.remove(__file__)
size = "long"
if size == "short":
    milliseconds = 20
else:
    milliseconds = 40
base_params = {"data_layer": Speech2TextDataLayer, "data_layer_params": dict(input_type="mfcc")}
train_params = {
    "data_layer_params": {
        "num_audio_features": 2 * 20,
        "input_type": "spectrogram",
        "window_size": milliseconds / 1000,
        "vocab_file": os.path.join("data", "symbols.txt"),
    },
}
"""
OPTIONS = {"features": "spectrogram", "window_size": 0.04, "alphabet": "xyz"}


def checkpoint(folder, stride):
    """A recogniser that reads each of three tones as a letter."""

    def build():
        x = v1.placeholder(tf.float32, [None, None, 40])
        kernel = np.zeros((1, 40, 4), np.float32)
        kernel[0, list(BINS.values()), range(3)] = 1
        logits = tf.nn.conv1d(x, v1.get_variable("kernel", initializer=kernel), stride, "SAME")
        tf.identity(logits, "ForwardPass/fully_connected_ctc_decoder/logits")

    return twins.save(folder / "logs", build)


def convert(prefix, *words, **options):
    given = [f"model.processing_options.{name}={value}" for name, value in options.items()]
    return samples.convert("openseq2seq", "frozen_pb", f"checkpoint={prefix}", *words, *given)


def transcript(folder, scratch):
    time = np.arange(4000) / 16000
    notes = [np.sin(2 * np.pi * 25 * BINS[letter] * time) for letter in "xyzx"]
    soundfile.write(scratch / "a.wav", 0.5 * np.concatenate(notes), 16000)
    return TASK.predict(tfzoo.load(folder), [scratch / "a.wav"]).value[:4]


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_the_stride_is_measured_and_the_window_size_is_used(stride, tmp_path):
    result = convert(checkpoint(tmp_path, stride), **OPTIONS)
    assert tfzoo.load(result).facts["source_options"] == {"stride": stride}
    assert transcript(result.folder, tmp_path) == "xyzx"
    assert result.manifest["doubts"] == []


@pytest.mark.filterwarnings("ignore:.*differs from the file")
def test_a_result_of_the_first_release_gets_its_true_stride(tmp_path):
    file = convert(checkpoint(tmp_path, 1), **OPTIONS).folder / "model.json"
    stored = {"facts": {}, "processing_options": {**OPTIONS, "stride": 2, "colour": "red"}}
    file.write_text(json.dumps(json.loads(file.read_text()) | stored))
    assert transcript(file.parent, tmp_path) == "xyzx"


@pytest.mark.parametrize("name", ["mine.py", "config_2019-01-01.py", "logs/any.py"])
def test_the_config_is_parsed_and_not_run(name, tmp_path):
    prefix = checkpoint(tmp_path, 2)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "symbols.txt").write_bytes(b"\xef\xbb\xbfx\r\ny\r\nz\r\n")
    (tmp_path / name).write_bytes(CONFIG.replace("\n", "\r\n").encode("utf-8-sig"))
    result = convert(prefix, **{"config": tmp_path / name} if name == "mine.py" else {})

    assert transcript(result.folder, tmp_path) == "xyzx"
    assert result.manifest["doubts"] == []
    assert (tmp_path / name).exists()


def test_the_features_are_asked_for_only_with_a_recording(tmp_path):
    prefix, file = checkpoint(tmp_path, 2), tmp_path / "a.wav"
    soundfile.write(file, np.sin(np.arange(4000)) / 2, 16000)
    result = convert(prefix)
    assert result.manifest["doubts"] == []
    with pytest.raises(tfzoo.TfzooError, match="features=spectrogram"):
        convert(prefix, f"model.data={file}")
    with pytest.raises(tfzoo.TfzooError, match="features=spectrogram"):
        tfzoo.predict(result, file)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"windw_size": 0.04}, "no option 'windw_size'.*window_size"),
        ({"features": "plp"}, "no features named 'plp'"),
        ({"window_size": 25}, "window_size is 25"),
        ({"backend": "kaldi"}, "backend is 'kaldi'"),
        ({"num_audio_features": 64}, "takes 40 bands"),
        ({"features": "spectrogram", "window_size": 0.004}, "has no 40 bands"),
        ({"config": "absent.py"}, "absent.py does not exist"),
    ],
)
def test_a_wrong_option_is_refused_when_converting(options, message, tmp_path):
    with pytest.raises(TfzooError, match=message):
        convert(checkpoint(tmp_path, 2), **options)


def test_a_value_that_the_config_computes_must_be_given(tmp_path):
    prefix, file = checkpoint(tmp_path, 2), tmp_path / "mine.py"
    file.write_text(CONFIG.replace("milliseconds / 1000", "best_size()"))
    with pytest.raises(TfzooError, match="computes window_size"):
        convert(prefix, config=file)
    result = convert(prefix, config=file, window_size=0.04, alphabet="xyz")
    assert transcript(result.folder, tmp_path) == "xyzx"


def test_padding_that_load_would_refuse_is_said(tmp_path):
    fixed = 'model.inputs=[{tensor: "Placeholder:0", shape: [1, 128, 40]}]'
    result = convert(checkpoint(tmp_path, 2), fixed, **OPTIONS)
    with pytest.warns(UserWarning, match="padded to a multiple of 128 frames"):
        assert transcript(result.folder, tmp_path) == "xyzx"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a = {'k': 1}; a['k'] += 2", {"k": 3}),
        ("b = {'k': 1}; a = {**b, 'j': -1}; a.update(k=2)", {"k": 2, "j": -1}),
        ("b = 'gru'; a = 1 if 'g' in b else 2", 1),
        ("a = 1\nfor i in range(3): a = i", UNKNOWN),
        ("a = {'k': 1}\nif f(): a['k'] = 2", {"k": UNKNOWN}),
        ("a = {'k': 1}; a.update(f())", UNKNOWN),
        ("a = 1\ndef f():\n a = 2", 1),
    ],
)
def test_a_value_is_known_only_where_no_code_has_to_run(text, value, tmp_path):
    (tmp_path / "a.py").write_text(text)
    assert read_assignments(tmp_path / "a.py")["a"] == value
