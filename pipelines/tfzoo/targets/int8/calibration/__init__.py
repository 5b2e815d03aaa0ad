"""Chooses the ranges and the rounded weights that every back end's quantiser then writes.

A back end describes its model in the terms of `layers`, and runs it once on each sample. From those
`statistics`, `equalisation` evens out the channels, `ranges` chooses each tensor's limits, and
`rounding` puts the weights on their levels. `plan` joins these steps.
"""
