# @package _global_
# Setting I of Olsson (SIGIR 2006): many trials at each of five training sizes.
defaults:
  - override /data: rcv1
  - override /holdout: none

# The paper keeps the corpus's duplicate stories.
data:
  copies: independent
study:
  sizes: [100, 500, 1000, 10000, 50000]
  trials: 500
  test_size: 1000
  patience: 15
sweep:
  model: okapi_knn
  model.n_neighbors: range(1,101)
