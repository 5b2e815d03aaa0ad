"""Explains why a back end refuses a model, and advises only what has worked in a trial."""

import io
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

from tfzoo.checking.cuts import comparable_tensors, cut_at
from tfzoo.checking.departure import Limit
from tfzoo.config.schema import Config
from tfzoo.data.choice import open_dataset
from tfzoo.data.synthetic.errors import NoSample
from tfzoo.display import activity, console
from tfzoo.graph import Node, Tensor, op_kinds
from tfzoo.graph.cuts import Cuts, ending, feeding
from tfzoo.graph.provenance import source_tensors
from tfzoo.lowering.decoding import begin_at
from tfzoo.lowering.input_shapes import is_open
from tfzoo.lowering.options import DeviceOptions
from tfzoo.lowering.refusal import Refusal, Unsuited
from tfzoo.passes.frozen import FrozenModel
from tfzoo.targets import registry
from tfzoo.targets.base import Target
from tfzoo_runtime.errors import BackendError, TensorFlowError, debugging, listing
from tfzoo_runtime.ports import split_name

# Converts a model into a folder. It raises an error unless the result loads, and, if so asked, is
# right.
Convert = Callable[[FrozenModel, Config, Path, bool], None]
_Cure = tuple[str, Callable[[], FrozenModel], Config]


def explain(error: BackendError, frozen: FrozenModel, config: Config, convert: Convert) -> str:
    """Returns the message that ends the job."""
    limit = Limit(config.verify.search_seconds)
    console.say(f"{error}\nTrying what would work, for up to {limit.seconds:g} s.")
    trials = _Trials(convert, limit, str(error))
    if isinstance(error, Unsuited):
        works = trials.works(lambda: frozen, _on_target(config, registry.find(error.instead)))
        return f"{error} In a trial, target={error.instead} worked." if works else str(error)
    others = [c for c in _on_other_targets(config) if trials.works(lambda: frozen, c)]
    if isinstance(error, Refusal) and (nodes := _in_source(frozen, error.nodes)):
        lines = [f"{error.cause} {listing(nodes)}."]
    else:
        nodes = _first_refused(frozen, _for_a_cut(config), trials)
        lines = [str(error), *(f"The first node that it refuses is {node}." for node in nodes)]
    changes = (*_with_fixed_sizes(frozen, config), *_cuts(frozen, config, nodes))
    cures = [text for text, model, settings in changes if trials.works(model, settings)]
    if others:
        cures.append("use " + " or ".join(f"target={each.target.name}" for each in others))
    if cures:
        lines.append(_worked(cures))
    elif not limit.ran_out:
        lines.append("No cut or other target worked in a trial. Export the model without that op.")
    if any(node.op in op_kinds.NORMAL_RANDOM for node in nodes):
        lines.append("To do without the draws, set model.sampling to mean or input.")
    if limit.ran_out:
        lines.append("Not every cure was tried in time. Raise verify.search_seconds.")
    return " ".join(lines)


def around_fault(
    message: str, tensor: str, frozen: FrozenModel, config: Config, convert: Convert, limit: Limit
) -> str:
    """Adds to a failed verification's message the cuts at the first wrong tensor that pass."""
    trials = _Trials(convert, limit, message)
    cuts = _cuts(frozen, config, _in_source(frozen, [split_name(tensor)[0]]))
    cures = [text for text, model, settings in cuts if trials.works(model, settings)]
    return f"{message}\n{_worked(cures)}" if cures else message


def _worked(cures: list[str]) -> str:
    return f"Each of these worked in a trial: {'; '.join(cures)}."


class _Trials:
    def __init__(self, convert: Convert, limit: Limit, finding: str) -> None:
        self._convert, self.limit, self._finding = convert, limit, finding

    def works(self, model: Callable[[], FrozenModel], config: Config, verify: bool = True) -> bool:
        if self.limit.ran_out or not self.limit.allows_a_trial():
            self.limit.ran_out = True
            return False
        doing = f"it tried a cure on target={config.target.name}"
        with (
            activity.during(doing, activity.SKIP_TRIALS, self._finding),
            tempfile.TemporaryDirectory(prefix="tfzoo-") as folder,
            redirect_stdout(io.StringIO()),
        ):
            try:
                self._convert(model(), config, Path(folder), verify and config.verify.enabled)
            except Exception:  # whatever stops a trial must not hide what stopped the job
                if debugging():
                    traceback.print_exc()
                return False
        return True


def _on_other_targets(config: Config) -> Iterator[Config]:
    """A target of less precision is no cure, as it only adds limits."""
    if DeviceOptions.of(config.target).device:  # the same kind of file, without the device's rules
        yield _on_target(config, registry.find(config.target.name))
        return
    for target in registry.find_all():
        if target.name != config.target.name and target.precision == "float32":
            yield _on_target(config, target)


def _on_target(config: Config, target: Target) -> Config:
    return replace(config, target=target.options(name=target.name))


def _in_source(frozen: FrozenModel, names: Sequence[str]) -> list[Node]:
    """A node that a lowering adds is named under the one that it replaces."""
    graph, source = frozen.graph, frozen.reference
    found = []
    for name in names:
        while name and name not in graph:
            name = name.rpartition("/")[0]
        if name and name not in source:  # tidying has added it
            name = next((split_name(t)[0] for t in source_tensors(graph[name].out())), "")
        if name in source:
            found.append(source[name])
    return list(dict.fromkeys(found))


def _first_refused(frozen: FrozenModel, config: Config, trials: _Trials) -> list[Node]:
    """Halves the graph until it has the node at which a cut is first refused, if there is one."""
    graph = frozen.graph
    comparable = comparable_tensors(frozen, map(graph.tensor, frozen.output_names))
    suspects = list(comparable)
    culprit: Tensor | None = None
    while suspects:
        middle = suspects.pop(len(suspects) // 2)
        fails = not trials.works(partial(cut_at, frozen, [middle]), config, verify=False)
        if trials.limit.ran_out:
            return []
        culprit, earlier = middle if fails else culprit, set(graph.ancestors([middle]))
        suspects = [tensor for tensor in suspects if (tensor.node in earlier) == fails]
    # Only floats outside loops were tried, so the fault may lie in what else leads up to it.
    fed = set(graph.of_op(op_kinds.SOURCES))
    untried = graph.descendants(fed) - fed - {tensor.node for tensor in comparable}
    if culprit is None or any(tensor.node in untried for tensor in culprit.inputs):
        return []
    return _in_source(frozen, [culprit.node.name])


def _for_a_cut(config: Config) -> Config:
    """A cut is no longer a model of the source's task."""
    plain = replace(config.model, task=None, processing=None, processing_options={}, data=None)
    return registry.find(config.target.name).for_inner_tensors(replace(config, model=plain))


def _with_fixed_sizes(frozen: FrozenModel, config: Config) -> Iterator[_Cure]:
    if not any(map(is_open, frozen.inputs)):
        return
    try:
        sample = open_dataset(frozen, config).sample(0, frozen.inputs)
    except (NoSample, TensorFlowError):
        return
    inputs = [replace(port, shape=list(sample[port.tensor].shape)) for port in frozen.inputs]
    shapes = listing(f"{p.shape} for {p.tensor}" for p in inputs if p not in frozen.inputs)
    text = f"give every size in model.inputs, such as {shapes}"
    yield text, lambda: replace(frozen, inputs=inputs), config


def _cuts(frozen: FrozenModel, config: Config, nodes: list[Node]) -> Iterator[_Cure]:
    if not nodes:
        return
    source, plain = frozen.reference, _for_a_cut(config)
    cuts = Cuts(source, [source.tensor(name) for name in frozen.output_names])

    def model_for(tensors: list[Tensor]) -> FrozenModel:
        """Tidying may have bypassed the tensors, and the source's graph has them all."""
        is_kept = all(tensor.node.name in frozen.graph for tensor in tensors)
        return frozen if is_kept else replace(frozen, graph=source)

    if fed := cuts.inputs_after(nodes):
        model = partial(begin_at, model_for(fed), fed, frozen.outputs)
        yield feeding(fed), model, plain
    if ends := cuts.outputs_before(nodes):
        model = partial(cut_at, model_for(ends), ends)
        yield ending(ends), model, plain
