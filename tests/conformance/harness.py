"""Takes many cases through a target's writer as one graph, and compares them with TensorFlow."""

import tempfile
import zlib
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tfzoo
from scripts.samples.tf1 import legacy_graph
from tests.conformance.operands import SIZES, Operand
from tfzoo.config.schema import Config
from tfzoo.graph.rewrite import apply_rules
from tfzoo.graph.serialise import from_graph_def
from tfzoo.passes.frozen import FrozenModel
from tfzoo.passes.reading import contrib
from tfzoo.sources.checkpoint import protos
from tfzoo.targets import registry
from tfzoo.tf import tf
from tfzoo_runtime.errors import TfzooError
from tfzoo_runtime.model import write_description
from tfzoo_runtime.ports import Input, Port

TARGETS = ("onnx", "tflite", "ir")
OPEN = "open"
SHAPES = (OPEN, *range(len(SIZES)))  # a number fixes the shapes at that entry of SIZES


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable  # takes a tensor for each operand
    operands: tuple[Operand, ...]
    tolerance: float = 1e-4  # of each value's size plus `floor`
    floor: float | None = 0.1  # None stands for the output's largest size


def table(*operands, tolerance=Case.tolerance, floor=Case.floor, **builders):
    """Returns a case for each keyword, all of the same operands."""
    return [Case(name, build, operands, tolerance, floor) for name, build in builders.items()]


def ops(names, prefix=""):
    """Returns the raw ops of these names, in the form that takes its inputs by position."""
    return {prefix + name: getattr(tf.raw_ops, name).__wrapped__ for name in names.split()}


class Finding(NamedTuple):
    kind: str  # "wrong"; or "refused", by the writer or by the runtime
    detail: str


def plain_session(graph):
    """Returns a session that runs each op as it is written."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return tf.compat.v1.Session(graph=graph, config=config)


def _never_empty(sizes):
    """An input that is fixed to be empty would hold nothing on any call."""
    return {letter: size or 2 for letter, size in sizes.items()}


class Source:
    """The graph of some cases, with TensorFlow's answers to three sets of inputs."""

    def __init__(self, cases, shapes):
        self.cases, self.outputs = cases, {}
        rounds = SIZES if shapes == OPEN else [_never_empty(SIZES[shapes])] * 3
        self.feeds = [{} for _ in rounds]
        self._inputs = {}
        with legacy_graph() as graph:
            for case in cases:
                with tf.name_scope(case.name):
                    self._add(case, rounds, None if shapes == OPEN else rounds[0])
        self._graph_def = graph.as_graph_def()
        fetches = {y.name: y for each in self.outputs.values() for y in each}
        with plain_session(graph) as session:
            self.expected = [session.run(fetches, feeds) for feeds in self.feeds]

    def _add(self, case, rounds, fixed):
        rng = np.random.default_rng(zlib.crc32(case.name.encode()))
        inputs = [tf.compat.v1.placeholder(o.dtype, o.shape(fixed), "x") for o in case.operands]
        self._inputs[case.name] = inputs
        self.outputs[case.name] = [
            tf.identity(y, "y") for y in tf.nest.flatten(case.build(*inputs))
        ]
        for feeds, sizes in zip(self.feeds, rounds, strict=True):
            for x, operand in zip(inputs, case.operands, strict=True):
                feeds[x.name] = operand.sample(rng, sizes)

    def frozen(self, cases):
        inputs = [
            Input(x.name, x.dtype.name, [-1 if n is None else n for n in x.shape], x.op.name)
            for case in cases
            for x in self._inputs[case.name]
        ]
        outputs = [Port(y.name, y.dtype.name) for case in cases for y in self.outputs[case.name]]
        graph = from_graph_def(protos.GraphDef.FromString(self._graph_def.SerializeToString()))
        # These two steps of the pipeline come before any writer.
        apply_rules(graph, contrib.RULES)
        for node in graph:
            graph.connect(node, controls=[each for each in node.controls if each.op != "Assert"])
        graph.prune([graph.tensor(port.tensor) for port in (*inputs, *outputs)])
        return FrozenModel(graph, graph, inputs, outputs)

    def findings(self, target, cases=None):
        """Returns what is amiss, by case. A graph that is refused is tried case by case."""
        cases = self.cases if cases is None else cases
        try:
            answers = self._answers(target, cases)
        except TfzooError as error:
            if len(cases) == 1:
                return {cases[0].name: Finding("refused", str(error))}
            alone = {k: v for case in cases for k, v in self.findings(target, [case]).items()}
            return alone or {"together": Finding("refused", str(error))}
        gaps = {case.name: next(self._gaps(case, answers), None) for case in cases}
        return {name: Finding("wrong", gap) for name, gap in gaps.items() if gap}

    def _answers(self, target, cases):
        with tempfile.TemporaryDirectory() as folder:
            model = converted(self.frozen(cases), target, Path(folder))
            names = [port.tensor for port in model.inputs]
            return [model({name: feeds[name] for name in names}) for feeds in self.feeds]

    def _gaps(self, case, answers):
        for feeds, expected, actual in zip(self.feeds, self.expected, answers, strict=True):
            given = [feeds[x.name] for x in self._inputs[case.name]]
            for y in self.outputs[case.name]:
                if gap := _gap(case, given, actual[y.name], np.asarray(expected[y.name])):
                    yield f"{y.name} {gap}, for shapes {[list(x.shape) for x in given]}"


def converted(frozen, name, folder):
    target = registry.find(name)
    artifact = target.write(frozen, Config(target=target.options(name=name)), folder)
    write_description(
        folder,
        inputs=[asdict(port) for port in artifact.inputs],
        outputs=[asdict(port) for port in frozen.outputs],
        runtime={"engine": target.engine, **artifact.runtime},
        processing=None,
        processing_options={},
        facts={},
    )
    return tfzoo.load(folder)


def _gap(case, given, actual, expected):
    """Describes the first wrong values. Where TensorFlow gives NaN, anything is right."""
    if actual.shape != expected.shape:
        return f"has the shape {list(actual.shape)}, not {list(expected.shape)}"
    wrong = actual != expected
    if expected.dtype.kind == "f":
        floor = np.abs(expected).max(initial=0) if case.floor is None else case.floor
        close = np.isclose(actual, expected, case.tolerance, case.tolerance * floor)
        wrong = ~(close | np.isnan(expected))
    if not wrong.any():
        return None
    operands = [x[wrong] for x in given if x.shape == wrong.shape]
    rows = dict.fromkeys(zip(actual[wrong], expected[wrong], *operands, strict=True))
    shown = [f"{a!s} for {e!s} at ({', '.join(map(str, xs))})" for a, e, *xs in list(rows)[:3]]
    return f"is wrong in {wrong.sum()} of {wrong.size}: {'; '.join(shown)}"
