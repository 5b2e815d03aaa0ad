# The root of every job's configuration. docs/config.md lists the keys and their defaults.
defaults:
  - model: null # a file of model/; without one, `checkpoint=` says what to convert
  - target: frozen_pb
  - _self_
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

# Each result's manifest is the record of its run, so Hydra keeps none.
hydra:
  output_subdir: null
  job:
    name: tfzoo
    chdir: false
