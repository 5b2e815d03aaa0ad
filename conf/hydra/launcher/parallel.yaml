# One job for each core of this machine. Needs: pip install 'tfzoo[joblib]'
defaults:
  - joblib
  - _self_

n_jobs: -1
batch_size: 1 # a cached job says nothing about how long the next one takes
