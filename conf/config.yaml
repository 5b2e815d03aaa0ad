# The root of every job's configuration. docs/config.md lists the keys and their defaults.
defaults:
  - model: null # a file of model/; without one, `checkpoint=` says what to convert
  - target: frozen_pb
  - _self_
