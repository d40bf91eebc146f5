estimator:
  classification: sklearn.ensemble.RandomForestClassifier
  regression: sklearn.ensemble.RandomForestRegressor
grid:
  min_samples_leaf: 1,3,10
simpler:
  max_depth: lower
  min_samples_leaf: higher
  n_estimators: lower
