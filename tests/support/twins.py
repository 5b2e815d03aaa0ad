"""Build a training checkpoint and its inference twin from one function, and compare them."""

from contextlib import contextmanager

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser

import tfzoo
from tfzoo.config import model as model_config
from tfzoo.pipeline.stages.fix import fix
from tfzoo.pipeline.stages.freeze import freeze
from tfzoo.pipeline.stages.restore import restore
from tfzoo.sources.checkpoint import protos
from tfzoo.sources.checkpoint.locate import locate
from tfzoo.tf import run_graph, tf

v1 = tf.compat.v1
SHAPE = (4, 6, 6, 3)
X = np.random.default_rng(7).uniform(-1, 1, SHAPE).astype(np.float32)


@contextmanager
def legacy_graph(*, resources=False, functional=False):
    """Reference variables and Switch/Merge control flow, as TensorFlow 1 built them."""
    was_functional = v1.control_flow_v2_enabled()
    (v1.enable_control_flow_v2 if functional else v1.disable_control_flow_v2)()
    try:
        with tf.Graph().as_default() as graph, v1.variable_scope("", use_resource=resources):
            yield graph
    finally:
        (v1.enable_control_flow_v2 if was_functional else v1.disable_control_flow_v2)()


def weight(name, shape, low=-0.5, high=0.5, dtype=np.float32, **options):
    """Its value depends on its name alone, so a twin has the same."""
    value = np.random.default_rng(list(name.encode())).uniform(low, high, shape).astype(dtype)
    return v1.get_variable(name, initializer=value, **options)


def conv(x, name="conv", channels=3):
    return tf.nn.conv2d(x, weight(f"{name}/kernel", (3, 3, x.shape[-1], channels)), 1, "SAME")


def image(shape=(None, *SHAPE[1:])):
    return v1.placeholder(tf.float32, shape, "x")


def save(folder, build, name="model.ckpt", saver=None, **style):
    """`build()` makes the graph; what it returns is named "y"."""
    folder.mkdir(parents=True, exist_ok=True)
    with legacy_graph(**style), v1.Session() as session:
        result = build()
        if result is not None:
            tf.identity(result, "y")
        session.run(v1.global_variables_initializer())
        (saver or v1.train.Saver)().save(session, str(folder / name))
    return folder / name


def edited(prefix, edit):
    path = prefix.with_name(f"{prefix.name}.meta")
    meta = protos.MetaGraphDef.FromString(path.read_bytes())
    edit(meta.graph_def, {node.name: node for node in meta.graph_def.node})
    path.write_bytes(meta.SerializeToString())
    return prefix


def run(build, feeds=None, **style):
    with legacy_graph(**style), v1.Session() as session:
        result = build()
        session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        return session.run(result, {"x:0": X} if feeds is None else feeds)


def frozen(prefix, **model):
    """The three target-free stages, without the runner."""
    for key, kind in (
        ("inputs", model_config.InputConfig),
        ("constants", model_config.ConstantConfig),
        ("scope_map", model_config.ScopeRule),
    ):
        model[key] = [kind(**item) for item in model.get(key, [])]
    config = model_config.ModelConfig(**{"outputs": ["y"], **model})
    return freeze(fix(restore(locate(prefix), config)))


def pasted(alternative):
    """The keys under `model` that an answer to a doubt sets, as the command line reads them."""
    overrides = OverridesParser.create().parse_overrides(list(alternative.settings))
    values = {each.key_or_group: each.value() for each in overrides}
    return {key[6:]: value for key, value in values.items() if key.startswith("model.")}


def result_of(model, feeds=None):
    state = {entry["input"]: entry["initial"] for entry in model.metadata.state}
    given = model.metadata.defaults | state | ({"x:0": X} if feeds is None else feeds)
    return run_graph(model.graph, ["y:0"], given)["y:0"]


def assert_twins(folder, build, feeds=None, model=None, **style):
    """`build(training)` in training mode, converted, must compute what it does for inference."""
    converted = frozen(save(folder, lambda: build(True), **style), **(model or {}))
    expected = run(lambda: build(False), feeds, **style)
    assert np.ptp(expected) > 0
    np.testing.assert_allclose(result_of(converted, feeds), expected, rtol=1e-4, atol=1e-5)
    return converted


def fix_names(model):
    return [applied.name for applied in model.fixes]


def convert(prefix, folder, target="frozen_pb", *words, outputs=("y",), model=None, **options):
    return tfzoo.convert(
        *words,
        checkpoint=str(prefix),
        target=target,
        model={"outputs": list(outputs), **(model or {})},
        out=folder / "out",
        cache=folder / "cache",
        **{"benchmark": {"enabled": False}, **options},
    )
