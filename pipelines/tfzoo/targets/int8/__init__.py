"""`target.precision=int8`: all that the targets with a quantiser share.

`step` starts from the verified float32 result. The target's `Quantiser` writes INT8 versions of it,
with the ranges and weights from `calibration`. The `Evaluator` measures each on real samples, and
`search` finds the layers that must stay float.
"""
