# A Slurm job array whose nodes share out= and cache=. Needs: pip install 'tfzoo[slurm]'
defaults:
  - submitit_slurm
  - _self_

timeout_min: 120
cpus_per_task: 4
mem_gb: 16
array_parallelism: 16
