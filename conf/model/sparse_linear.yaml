estimator:
  classification: foldwise.estimators.sparse_linear.SparseLinearClassifier
  regression: foldwise.estimators.sparse_linear.SparseLinearRegressor
input: sparse
grid:
  C: 0.03,0.1,0.3,1,3
simpler:
  C: lower
space:
  C: tag(log,interval(0.01,10))
  preprocess.generate: none,arithmetic,all
portfolio:
  - {C: 0.5}
  - {C: 0.1, preprocess.generate: all}
  - {C: 2.0}
