"""Takes recurrent loops out of a graph, for the targets that cannot run TensorFlow's loops.

`lifting` turns each loop into a `Recurrence`: one step, and the tensors that its turns read and
write. A target then calls that step in turn, or has `unrolling` lay the turns out in the graph.
"""
