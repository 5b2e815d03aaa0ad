# A running Ray cluster whose nodes share out= and cache=. Needs: pip install 'tfzoo[ray]'
defaults:
  - ray
  - _self_

ray:
  init:
    address: ${oc.env:RAY_ADDRESS,auto}
    object_store_memory: null # Ray refuses the launcher's default for a running cluster
  remote:
    num_cpus: 1
