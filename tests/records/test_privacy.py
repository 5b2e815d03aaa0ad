import json

import pytest

from tfzoo.records.privacy import public, shareable


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "ward 7/Lovelace, Ada").mkdir(parents=True)
    (tmp_path / "ward 7/Lovelace, Ada/left hand (2).png").touch()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("In HOME/ward 7/Lovelace, Ada/left hand (2).png: it is cut.", "In <path>: it is cut."),
        (
            "It lacks HOME/ward 7/no such one.png, HOME/b. Restore it.",
            "It lacks <path>, <path>. Restore it.",
        ),
        ("ward 7/Lovelace, Ada holds no samples.", "<path> holds no samples."),
        ("It must be a mapping, but is ['a/b', 'c'].", "It must be a mapping, but is <path>."),
        ("/nowhere/at all is no checkpoint.", "<path> is no checkpoint."),
        ("It names 'Ada Lovelace.JPG', and b/c.wav.", "It names '<path>', and <path>."),
        ("See file:///a/b or C:\\Users\\ada.", "See <path> or <path>."),
        ('File "HOME/lib/site-packages/tfzoo/tf.py", line 1', 'File "tfzoo/tf.py", line 1'),
        (
            "Get https://ada:a b@host/a.zip?k=c d#e: 404.",
            "Get https://host/a.zip: 404.",
        ),
        ("No answer for url: /a.zip?any=secret (timeout)", "No answer for url: /a.zip (timeout)"),
    ],
)
def test_a_message_loses_its_paths_and_secrets(tmp_path, text, stored):
    source = {"mirrors": ["https://ada:a b@host/a.zip?k=c d#e"]}
    config = {"checkpoint": "/nowhere/at all", "model": {"data": "ward 7", "source": source}}
    record = shareable({"error": text.replace("HOME", str(tmp_path)), "config": config})
    assert record["error"] == stored
    assert record["config"] == {
        "checkpoint": "<path>",
        "model": {"data": "<path>", "source": {"mirrors": ["https://host/a.zip"]}},
    }
    assert shareable(record) == record


def test_tensors_patterns_and_words_stay():
    model = {"scope_map": [{"graph": "/bn/gamma$"}], "outputs": ["data/home/Relu:0"]}
    text = "The data has (pixel - 0) / 255, 1/2, a/tmp/b:0 and model.json. Which? This one."
    record = {"notes": [text], "config": {"model": model}}
    assert shareable(json.loads(json.dumps(record))) == record
    assert shareable({"notes": [text]}, {"model": {"data": "data"}}) == {"notes": [text]}


@pytest.mark.parametrize("end", ["?anything=1&b=2", "?opaque", "#fragment", "?a=1#b"])
def test_a_url_keeps_only_its_host_and_path(end):
    assert public(f"Get s3://me:word@host/a.zip{end}, then go.") == "Get s3://host/a.zip, then go."
