"""Takes recurrent layers out of their while loops, for back ends that cannot run those.

`lifting` turns each loop into a `Recurrence`: one step, and the tensors that its iterations read
and write. A target then calls that step repeatedly, or has `unrolling` copy it for each iteration.
"""
