# @package _global_
# What a launcher is given. Each result's manifest is the record of its run, so Hydra keeps none.
defaults:
  - _self_
  - override /hydra/hydra_logging: none
  - override /hydra/job_logging: none

job: null # which of the sweep's jobs to run

hydra:
  output_subdir: null
  job:
    name: tfzoo
    chdir: false
