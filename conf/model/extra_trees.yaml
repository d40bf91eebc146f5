estimator:
  classification: sklearn.ensemble.ExtraTreesClassifier
  regression: sklearn.ensemble.ExtraTreesRegressor
input: encoded
grid:
  min_samples_leaf: 1,3,10
simpler:
  max_depth: lower
  min_samples_leaf: higher
  n_estimators: lower
grow: {setting: n_estimators, start: 24, limit: 200, work: 5.0e+7}
space:
  max_features: interval(0.15,1.0)
  min_samples_leaf: tag(log,int(interval(1,20)))
  preprocess.generate: none,terms,all
portfolio:
  - {max_features: 0.5, min_samples_leaf: 1, preprocess.generate: terms}
  - {max_features: 0.3, min_samples_leaf: 4, preprocess.generate: all}
