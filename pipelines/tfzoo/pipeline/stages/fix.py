"""Settle the outputs, and turn the training graph into one for inference."""

from tfzoo.analysis.choice import choose_outputs
from tfzoo.errors import malformed_graph_explained
from tfzoo.passes import names, order
from tfzoo.passes.work import Work
from tfzoo.tasks import registry as tasks


@malformed_graph_explained()
def fix(work: Work) -> Work:
    tasks.for_model(work.config).prepare(work)
    named = [names.require(work, name, "outputs") for name in work.config.outputs]
    work.outputs = list(dict.fromkeys(named)) or choose_outputs(work)
    order.run(order.FOR_INFERENCE, work)
    return work
