"""Makes a `Recurrence` of a loop's body, and wires its results into the outer graph."""

import numpy as np

from tfzoo.graph import Graph, Tensor
from tfzoo.graph.builder import Builder
from tfzoo.graph.match import skip
from tfzoo.lowering.recurrence import arrays
from tfzoo.lowering.recurrence.body import StaticBody, Write, copy_subgraph
from tfzoo.lowering.recurrence.counting import Count
from tfzoo.lowering.recurrence.hoisting import Hoisted
from tfzoo.lowering.recurrence.record import Feed, LoopState, Recurrence, Stack, Unliftable


class Assembly:
    """A loop with a bound always takes that many iterations. Those past its true end change no
    final state, and their rows are zeros, as in an array that was not written."""

    def __init__(self, outer: Graph, name: str, body: StaticBody, count: Count) -> None:
        self._body, self._count = body, count
        self._outside, self._inside = Builder(outer, name), Builder(body.graph, name)
        self._hoisted = Hoisted(outer, body, count)
        self._recurrence = Recurrence(name, body.graph, count.iterations)

    def finish(self, wanted_iterations: Tensor | None) -> Recurrence:
        """`wanted_iterations` says for each iteration whether the states change in it at all."""
        body, recurrence = self._body, self._recurrence
        running = self._running_iterations()
        rows = [self._contents(*pair, running) for pair in enumerate(body.writes)]
        # Nothing may decline from here on, as the outer graph's own nodes now change.
        for write, contents in zip(body.writes, rows, strict=True):
            arrays.replace_readers(self._outside, write.array, contents)
        if recurrence.iterations is None:
            recurrence.going = self._going()
        self._add_states(running, wanted_iterations)
        self._add_feeds()
        body.graph.prune([*recurrence.step_inputs, *recurrence.step_outputs])
        return recurrence

    def _running_iterations(self) -> Tensor | None:
        """Returns for each iteration whether the source runs it, or None if it runs them all."""
        add, iterations = self._outside, self._count.iterations
        if iterations is None or self._count.is_exact:
            return None
        if (holds := self._hoisted.rows.get(self._body.condition)) is None:
            raise Unliftable("its condition cannot be computed ahead")
        numbers = add.tensor(np.arange(iterations))
        first_failure = add("Min", add("SelectV2", holds, iterations, numbers), 0)
        return add("Less", numbers, first_failure)

    def _contents(self, number: int, write: Write, running: Tensor | None) -> Tensor:
        """Returns the outer tensor that holds what the loop leaves in the array."""
        add, array, iterations = self._outside, write.array, self._count.iterations
        shape = self._body.shapes[write.row]
        rows = self._hoisted.rows.get(write.row)
        if rows is None:
            size = [iterations or -1, *shape]
            rows = add.graph.placeholder(f"{add.scope}/rows", write.row.dtype, size)
            self._recurrence.stacks.append(Stack(self._inside.reshape(write.row, 1, *shape), rows))
        if self._count.is_exact:
            return self._in_place(rows, self._count.indices[number], array.size)
        if running is not None and array.size == iterations:
            mask = add.reshape(add.cast(running, rows.dtype.numpy.type), -1, *[1] * len(shape))
            return add("Mul", rows, mask)
        if running is not None:
            taken = add("Sum", add.cast(running, np.int32), 0)
            rows = add.gather(rows, add("Range", 0, taken, 1))
        return rows if array.outer_size is None else self._padded(rows, array.outer_size, shape)

    def _in_place(self, rows: Tensor, indices: np.ndarray, size: int | None) -> Tensor:
        last_writer = {int(index): iteration for iteration, index in enumerate(indices)}
        if set(last_writer) != set(range(size or len(last_writer))):
            raise Unliftable("it leaves rows of an array unwritten")
        iterations = [last_writer[index] for index in sorted(last_writer)]
        is_in_order = iterations == list(range(len(indices)))
        return rows if is_in_order else self._outside.gather(rows, iterations)

    def _padded(self, rows: Tensor, size: Tensor, shape: list[int]) -> Tensor:
        add = self._outside
        missing = add("Sub", size, add.gather(add("Shape", rows), 0))
        at_the_end = [[0, 1], *[[0, 0]] * len(shape)]
        return add("Pad", rows, add("Mul", missing, at_the_end))

    def _going(self) -> tuple[Tensor, Tensor]:
        body, ends = self._body, [self._body.condition]
        at_first = body.fixed | {v.current: v.initial for v in body.variables}
        (first,) = copy_subgraph(body.graph, ends, self._outside.graph, at_first)
        after = {t: t for t in body.fixed} | {v.current: v.following for v in body.variables}
        (following,) = copy_subgraph(body.graph, ends, body.graph, after, "/next")
        return self._kept(first), self._inside("Identity", following)

    def _add_states(self, running: Tensor | None, wanted_iterations: Tensor | None) -> None:
        outer = self._outside.graph
        for variable in self._body.variables:
            current, following = variable.current, variable.following
            if current in self._hoisted.rows:
                if variable.exit:
                    outer.become_identity(variable.exit, self._last_count(current, running))
                continue
            for changes in filter(None, [wanted_iterations, running if variable.exit else None]):
                choice = self._sliced(changes, [])
                following = self._inside("SelectV2", choice, following, current)
            final = outer.placeholder(current.node.name, current.dtype, self._body.shapes[current])
            state = LoopState(self._kept(variable.initial), current, following, final)
            self._recurrence.states.append(state)
            if variable.exit:
                outer.become_identity(variable.exit, final)

    def _last_count(self, counter: Tensor, running: Tensor | None) -> Tensor:
        add, values = self._outside, self._count.counters[counter]
        if running is None:
            return add.constant(np.asarray(self._count.after_the_last[counter]))
        table = add.constant(np.concatenate([values, [self._count.after_the_last[counter]]]))
        return add.gather(table, add("Sum", add.cast(running, np.int32), 0))

    def _add_feeds(self) -> None:
        """Cuts the step off from all that was hoisted."""
        step, hoisted, recurrence = self._body.graph, self._hoisted, self._recurrence
        recurrence.states = [
            LoopState(s.initial, s.current, self._inside("Identity", s.following), s.final)
            for s in recurrence.states
        ]
        outside = {tensor.node for tensor in (*hoisted.rows, *hoisted.fixed)}
        for node in step.ancestors(recurrence.step_outputs, stop=outside.__contains__):
            if node not in outside or node.op == "Const":
                continue
            tensor, shape = node.out(), self._body.shapes[node.out()]
            if tensor in hoisted.rows:
                step.redirect(tensor, self._sliced(hoisted.rows[tensor], shape))
            else:
                step.redirect(tensor, self._fixed(hoisted.fixed[tensor], shape))

    def _sliced(self, rows: Tensor, shape: list[int]) -> Tensor:
        """Returns the step's tensor for one of these rows."""
        size = [1, int(np.prod(shape))]
        flat = self._outside.reshape(rows, self._recurrence.iterations or -1, size[1])
        return self._fed(self._recurrence.sliced, flat, size, shape)

    def _fixed(self, value: Tensor, shape: list[int]) -> Tensor:
        size = shape or [1]
        return self._fed(self._recurrence.fixed, self._outside.reshape(value, *size), size, shape)

    def _fed(self, feeds: list[Feed], value: Tensor, size: list[int], shape: list[int]) -> Tensor:
        """Feeds the step an outer tensor. A device takes no scalar or boolean, so it gets a vector
        of floats."""
        is_boolean = value.dtype == "bool"
        value = self._outside.cast(value, np.float32) if is_boolean else value
        inner = self._body.graph.placeholder(f"{self._inside.scope}/feed", value.dtype, size)
        feeds.append(Feed(self._kept(value), inner))
        if is_boolean:
            return self._inside("Greater", self._inside.reshape(inner, *shape or [1]), 0.5)
        return self._inside("Reshape", inner, self._inside.constant(np.array(shape, np.int32)))

    def _kept(self, tensor: Tensor) -> Tensor:
        """Returns the tensor behind an Identity, which stays whatever becomes of its input."""
        return self._outside("Identity", skip(tensor))
