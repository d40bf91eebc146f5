# @package _global_
# Setting II of Olsson (SIGIR 2006): each trial draws its own training size.
defaults:
  - override /data: rcv1
  - override /holdout: none

# The paper keeps the corpus's duplicate stories.
data:
  copies: independent
study:
  min_size: 1
  max_size: 100000
  trials: 1500
  test_size: 1000
  patience: 15
sweep:
  model: okapi_knn
  model.n_neighbors: range(1,101)
