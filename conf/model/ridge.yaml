estimator:
  regression: sklearn.linear_model.Ridge
  classification: sklearn.linear_model.RidgeClassifier
grid:
  alpha: 0.001,0.01,0.1,1,10,100,1000
simpler:
  alpha: higher
space:
  alpha: tag(log,interval(0.001,10000))
portfolio:
  - {alpha: 1.0}
  - {alpha: 100.0}
