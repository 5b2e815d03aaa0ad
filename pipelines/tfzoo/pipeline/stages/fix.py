"""Settle the outputs, and turn the training graph into one for inference."""

from tfzoo.analysis.choice import choose_outputs
from tfzoo.errors import malformed_graph_explained
from tfzoo.passes import names, order
from tfzoo.passes.work import Work


@malformed_graph_explained()
def fix(work: Work) -> Work:
    if work.config.detector is not None:
        from tfzoo.tasks.detection import prepare

        prepare(work)
    named = [names.require(work, name, "outputs") for name in work.config.outputs]
    work.outputs = list(dict.fromkeys(named)) or choose_outputs(work)
    order.run(order.FOR_INFERENCE, work)
    return work
