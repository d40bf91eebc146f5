estimator:
  classification: sklearn.ensemble.HistGradientBoostingClassifier
  regression: sklearn.ensemble.HistGradientBoostingRegressor
sparse: false
params:
  early_stopping: false  # its hidden validation split ignores groups and time
grid:
  max_iter: 10,25,50,100,200
simpler:
  max_iter: lower
  max_depth: lower
  max_leaf_nodes: lower
  learning_rate: lower
grow: {setting: max_iter, start: 16, limit: 2000, work: 1.0e+9, rate: learning_rate, refit_power: 0.6,
       per_class: true}
space:
  max_leaf_nodes: tag(log,int(interval(3,128)))
  min_samples_leaf: tag(log,int(interval(2,100)))
  max_features: interval(0.2,1.0)
