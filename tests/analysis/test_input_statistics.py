"""What the first batch norm tells of the training data, and what is made of that."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.support import twins
from tests.support.corpus import Case
from tests.support.twins import v1
from tfzoo.analysis import input_statistics
from tfzoo.analysis.input_statistics.recipes import fitting_recipe
from tfzoo.cli import main
from tfzoo.config.data import ImageConfig
from tfzoo.config.model import ModelConfig
from tfzoo.data.input_watch import InputWatch
from tfzoo.data.synthetic import Synthetic
from tfzoo.data.value_ranges import is_known
from tfzoo.pipeline.stages.restore import restore
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.tf import tf

MEANS = np.array([124, 114, 100])


def photographs(count=16, side=32):
    """Smooth, with channels that go together, like real ones."""
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((count, side, side, 1)) * 3 + rng.standard_normal(
        (count, side, side, 3)
    )
    smooth = ndimage.gaussian_filter(noise, (0, 1.5, 1.5, 0))
    smooth = (smooth - smooth.mean((0, 1, 2))) / smooth.std()
    return (MEANS + 55 * smooth).clip(0, 255).astype(np.float32)


PIXELS = photographs()


def trained(folder, data, prepare=lambda x: x, *, fused=True, left_over=0.0, edit=None, layer=None):
    """Saves a first layer whose batch norm has seen the data, in training mode."""

    def convolve(x):
        kernel = twins.weight("kernel", (3, 3, x.shape[-1], 24))
        return tf.nn.conv2d(x, kernel, 1, "VALID") + twins.weight("bias", (24,))

    def linear():
        return (layer or convolve)(prepare(twins.image((None, *data.shape[1:]))))

    seen = twins.run(linear, {"x:0": data})
    seen = seen.reshape(-1, seen.shape[-1]).astype(float)
    statistics = (1 - left_over) * seen.mean(0), left_over + (1 - left_over) * seen.var(0)
    statistics = edit(*statistics) if edit else statistics

    def build():
        x = linear()
        moving = [
            v1.get_variable(name, initializer=np.float32(value), trainable=False)
            for name, value in zip("mv", statistics, strict=True)
        ]
        ones = tf.ones(x.shape[-1])
        if fused:
            y, *batch = v1.nn.fused_batch_norm(x, ones, 0 * ones)
        else:
            batch = tf.nn.moments(x, list(range(x.shape.rank - 1)))
            y = tf.nn.batch_normalization(x, *batch, 0 * ones, ones, 1e-3)
        for variable, value in zip(moving, batch, strict=True):
            v1.assign_sub(variable, (variable - value) * 0.01)
        return y

    return twins.save(folder, build)


def statistics_of(prefix, output="y:0"):
    draft = restore(locate(prefix), ModelConfig()).draft
    return input_statistics.foresee(replace(draft, outputs=[draft.graph.tensor(output)]))


def assert_describes(found, data, tolerance=0.2):
    means = data.reshape(-1, data.shape[-1]).mean(0, dtype=float)
    std = (data - means).std()
    np.testing.assert_allclose(found["mean"], means, atol=0.05 * std)
    np.testing.assert_allclose(found["std"], std, rtol=tolerance)


@pytest.mark.parametrize(
    ("mean", "scale", "recipe"),
    [
        (0, 255, "pixels scaled to 0 to 1"),
        (127.5, 127.5, "pixels scaled to -1 to 1"),
        (0, 1, "pixels from 0 to 255"),
        (MEANS, 1, "pixels from 0 to 255, less their mean"),
        (MEANS, 55, "standardised to mean 0 and deviation 1"),
    ],
)
@pytest.mark.parametrize("fused", [True, False])
def test_each_usual_recipe_is_told_apart(mean, scale, recipe, fused, tmp_path):
    data = np.float32((PIXELS - mean) / scale)
    found = statistics_of(trained(tmp_path, data, fused=fused))["x:0"]
    assert_describes(found, data)
    assert found["recipe"].startswith(recipe)


def test_digits_on_black_are_no_dull_photographs():
    assert fitting_recipe(0.13, 0.31, is_picture=True).range == (0, 1)
    assert fitting_recipe(-0.74, 0.62, is_picture=True).range == (-1, 1)
    assert fitting_recipe(0.45, 0.25, is_picture=False).text == ""


def swap_by_parts(x):
    red, green, blue = tf.split(x, 3, 3)
    return tf.concat([blue - 100, green - 114, red - 124], 3)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: x * (2 / 255) - 1,
        lambda x: (x[..., ::-1] - np.float32(MEANS[::-1])) / 58,
        lambda x: tf.map_fn(lambda each: each / 255, x),
        swap_by_parts,
    ],
)
def test_the_figures_are_those_of_the_input_before_the_graphs_own_scaling(prepare, tmp_path):
    metadata = twins.frozen(trained(tmp_path, PIXELS, prepare)).metadata
    assert_describes(metadata.trained_on["x:0"], PIXELS)
    assert metadata.pixel_inputs == ["x:0"]


def test_statistics_that_are_still_on_their_way_from_0_and_1(tmp_path):
    data = PIXELS / 255
    assert_describes(statistics_of(trained(tmp_path, data, left_over=0.3))["x:0"], data)


def test_a_dense_layer_tells_of_each_column(tmp_path):
    means, stds = np.array([40, 3, -1, 900]), np.array([12, 5, 8, 30])
    data = np.float32(np.random.default_rng(0).normal(means, stds, (4000, 4)))
    prefix = trained(tmp_path, data, fused=False, layer=lambda x: x @ twins.weight("w", (4, 32)))
    found = statistics_of(prefix)["x:0"]
    np.testing.assert_allclose(found["mean"], means, atol=1)
    np.testing.assert_allclose(found["std"], stds, rtol=0.1)
    assert found["recipe"] == ""


@pytest.mark.parametrize(
    "options",
    [
        {"edit": lambda mean, variance: (0 * mean, 0 * variance + 1)},
        {"edit": lambda mean, variance: (mean[::-1], variance[::-1])},
        {"edit": lambda mean, variance: (mean / 500, np.linspace(0.8, 1.2, len(variance)))},
        {"prepare": tf.image.per_image_standardization},
        {"prepare": tf.tanh},
    ],
    ids=["untrained", "shuffled", "synthetic", "standardised inside", "not linear"],
)
def test_nothing_is_said_where_the_statistics_do_not_tell(options, tmp_path):
    assert statistics_of(trained(tmp_path, PIXELS / 255, **options)) == {}


@pytest.mark.parametrize(
    ("name", "recipe", "mean", "std"),
    [
        ("od_ssdlite_pedestrian_frozen", "pixels from 0 to 255", [115, 110, 100], 68),
        ("pmgi_medical", "pixels scaled to -1 to 1", -0.18, 0.62),
        ("phasenet", "standardised", 0, 1),
    ],
)
def test_real_checkpoints_tell_what_their_authors_feed(name, recipe, mean, std, checkpoint_of):
    found = statistics_of(checkpoint_of(name), Case(name).spec["outputs"][0])
    assert found.keys() == {port["tensor"] for port in Case(name).spec["inputs"]}
    for each in found.values():
        assert each["recipe"].startswith(recipe)
        np.testing.assert_allclose(each["mean"], mean, atol=0.1 * std)
        np.testing.assert_allclose(each["std"], std, rtol=0.3)


def synthetic(frozen, **model):
    dataset = Synthetic(frozen, ModelConfig(**model), 0)
    # Too small for a photograph, whose mean is its own.
    inputs = [replace(port, shape=[256, 4, 4, 3], device_shape=None) for port in frozen.inputs]
    return dataset.sample(0, inputs)["x:0"]


def test_synthetic_inputs_follow_the_range_then_the_image_then_the_statistics(tmp_path):
    prefix = trained(tmp_path, PIXELS / 127.5 - 1)
    frozen = twins.frozen(prefix)
    values = synthetic(frozen)
    assert -1 <= values.min() < -0.8 < 0.8 < values.max() <= 1
    assert_describes(frozen.metadata.trained_on["x:0"], values, 0.05)
    assert is_known(frozen.inputs[0], frozen.metadata, ModelConfig())

    image = ImageConfig([10, 20, 30], 5)
    values = synthetic(frozen, image=image)
    np.testing.assert_allclose(values.min((0, 1, 2)), [-2, -4, -6], atol=0.3)
    np.testing.assert_allclose(values.max((0, 1, 2)), [49, 47, 45], atol=0.3)

    ranged = twins.frozen(prefix, inputs=[{"tensor": "x", "range": [5, 6]}])
    assert 5 <= synthetic(ranged, image=image).min() < 5.1


@pytest.mark.parametrize(("divisor", "highest"), [(255, 255), (2, 1)])
def test_a_graph_that_divides_by_255_gets_pixels(divisor, highest, tmp_path):
    frozen = twins.frozen(twins.save(tmp_path, lambda: twins.conv(twins.image() / divisor)))
    assert 0.9 * highest < synthetic(frozen).max() <= highest
    assert is_known(frozen.inputs[0], frozen.metadata, ModelConfig()) == (divisor == 255)


RECIPES = {
    "0 to 1": (PIXELS / 255, [0, 1]),
    "-1 to 1": (PIXELS / 127.5 - 1, [-1, 1]),
    "0 to 255": (PIXELS, [0, 255]),
    "centred": (PIXELS - MEANS, None),
}


@pytest.mark.parametrize("fed", RECIPES)
@pytest.mark.parametrize("right", RECIPES)
def test_one_picture_in_another_recipe_gets_a_warning(right, fed):
    data, bounds = RECIPES[right]
    trained_on = {"mean": data.mean(), "std": data.std(), "recipe": right, "range": bounds}
    watch = InputWatch({"trained_on": {"x:0": trained_on}})
    watch.see({"x:0": RECIPES[fed][0][:1], "other:0": PIXELS})
    assert [right in text for text in watch.warnings()] == ([] if fed == right else [True])


@pytest.mark.parametrize("picture", [PIXELS[0] / 4, 255 - PIXELS[0] / 4])
def test_a_dark_or_bright_picture_gets_none(picture):
    trained_on = {"mean": [115, 110, 100], "std": 67, "recipe": "", "range": [0, 255]}
    watch = InputWatch({"trained_on": {"x:0": trained_on}, "pixel_inputs": ["x:0"]})
    watch.see({"x:0": picture})
    assert watch.warnings() == []


def test_a_graph_that_takes_pixels_warns_of_scaled_ones():
    watch = InputWatch({"pixel_inputs": ["x:0", "y:0"]})
    watch.see({"x:0": PIXELS / 255, "y:0": PIXELS})
    assert [text[:3] for text in watch.warnings()] == ["x:0"]


@pytest.mark.parametrize("verb", ["predict", "evaluate"])
def test_the_verbs_warn_of_wrongly_scaled_inputs(verb, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    right = PIXELS / 127.5 - 1
    twins.convert(trained(tmp_path, right), tmp_path)
    for data, is_warned in ((right, False), (PIXELS, True)):
        np.savez("samples.npz", **{"x:0": data})
        capsys.readouterr()
        assert main([verb, "out", "samples.npz"]) == 0
        said = " ".join("".join(capsys.readouterr()).split())
        assert ("pixels scaled to -1 to 1" in said) == is_warned
