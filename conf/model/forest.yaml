estimator:
  classification: sklearn.ensemble.RandomForestClassifier
  regression: sklearn.ensemble.RandomForestRegressor
grid:
  min_samples_leaf: 1,3,10
simpler:
  max_depth: lower
  min_samples_leaf: higher
  n_estimators: lower
space:
  max_features: interval(0.1,1.0)
  min_samples_leaf: tag(log,int(interval(1,20)))
