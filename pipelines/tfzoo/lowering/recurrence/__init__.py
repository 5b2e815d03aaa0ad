"""Takes recurrent layers out of their while loops, for back ends that cannot run those.

`lifting` turns each loop into a `Recurrence`: one step, and the tensors that its iterations read
and write. A target then calls that step repeatedly, or has `unrolling` copy it for each iteration.

`fusing` finds the loops that are LSTMs, GRUs or plain RNNs, at any sizes. It leaves a stand-in for
each `Cell`, which a back end writes as its own op, or which `blocks` writes as a faster loop.
"""
