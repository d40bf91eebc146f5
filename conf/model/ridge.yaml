estimator:
  regression: sklearn.linear_model.Ridge
  classification: sklearn.linear_model.RidgeClassifier
grid:
  alpha: 0.001,0.01,0.1,1,10,100,1000
simpler:
  alpha: higher
