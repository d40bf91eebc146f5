estimator:
  classification: foldwise.estimators.neighbours.NeighboursClassifier
  regression: foldwise.estimators.neighbours.NeighboursRegressor
grid:
  n_neighbors: 1,3,5,7,9,11,15,21,31
simpler:
  n_neighbors: higher
