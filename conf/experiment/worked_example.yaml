# @package _global_
# A line against a parabola on 16 constructed rows: the parabola fits better and predicts worse.
defaults:
  - override /data: worked_example
  - override /holdout: last

holdout:
  size: 4
cv:
  folds: 3
  shuffle: false
  train_scores: true
metric: mse
sweep:
  model: linear,polynomial
  model.degree: 2
