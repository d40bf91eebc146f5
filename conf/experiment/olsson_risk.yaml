# @package _global_
# A question Olsson (SIGIR 2006) left open: the score lost by tuning on a subset and retraining on all rows.
defaults:
  - override /data: rcv1
  - override /holdout: none

# The paper keeps the corpus's duplicate stories.
data:
  copies: independent
study:
  sizes: [100, 200, 1000]
  trials: 300
  test_size: 3000
  strategies: [half_split, kfold, repeated_kfold, smoothed, size_aware]
sweep:
  model: okapi_knn
  model.n_neighbors: range(1,61)
