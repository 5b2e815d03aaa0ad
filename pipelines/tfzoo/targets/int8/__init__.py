"""`target.precision=int8`: all that the targets with a quantiser share.

A verified float32 result is the start. The target's `Quantiser` writes INT8 versions of it, the
`Judge` measures each on real samples, and `search` finds the layers that have to stay in float.
"""
