estimator:
  classification: sklearn.ensemble.HistGradientBoostingClassifier
  regression: sklearn.ensemble.HistGradientBoostingRegressor
params:
  early_stopping: false  # its hidden validation split ignores groups and time
grid:
  max_iter: 10,25,50,100,200
simpler:
  max_iter: lower
  max_depth: lower
  max_leaf_nodes: lower
  learning_rate: lower
