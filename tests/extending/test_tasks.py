"""`model.task`, and the three keys for which it stands."""

import pytest

from tfzoo import TfzooError
from tfzoo.compose.composer import Composer
from tfzoo.tasks import registry


@pytest.mark.parametrize(
    ("words", "preparing", "making_inputs", "comparing"),
    [
        ("", "arrays", "arrays", "arrays"),
        ("model=ssd", "detection", "detection", "detection"),
        ("model=avod", "kitti", "kitti", "kitti"),
        ("model.task=detection", "detection", "detection", "detection"),
        ("model.processing=detection", "arrays", "detection", "arrays"),
        ("model.compare=detections", "arrays", "arrays", "detection"),
        ("model.detector.scale=2 model.compare=rows", "detection", "arrays", "kitti"),
        ("model=ssd model.detector=null", "arrays", "detection", "detection"),
        ("model=ssd model.processing=null", "detection", "arrays", "detection"),
        ("model=ssd ~model.detector ~model.compare", "arrays", "detection", "arrays"),
        ("model=ssd model.processing=image model.compare=elements", "detection", "image", "arrays"),
    ],
)
def test_each_key_chooses_its_own_step(words, preparing, making_inputs, comparing):
    steps = registry.for_model(Composer().compose(words.split()).config.model)
    assert steps.passes == registry.find(preparing).passes
    assert steps.make_inputs == registry.find(making_inputs).make_inputs
    assert steps.compare == registry.find(comparing).compare


@pytest.mark.parametrize(
    ("word", "nearest"), [("model.task=detecton", "detection"), ("model.compare=row", "rows")]
)
def test_a_misspelt_name_gets_the_nearest(word, nearest):
    with pytest.raises(TfzooError, match=f"Nearest: {nearest}"):
        Composer().compose([word])
