estimator:
  regression: sklearn.linear_model.Lasso
params:
  max_iter: 10000
grid:
  alpha: 0.0001,0.001,0.01,0.1,1,10
simpler:
  alpha: higher
