estimator:
  multilabel: foldwise.estimators.okapi.OkapiKNN
  classification: foldwise.estimators.okapi.OkapiKNN
input: counts
grid:
  n_neighbors: range(1,61)
simpler:
  n_neighbors: higher
