estimator:
  regression: sklearn.linear_model.LinearRegression
params:
  tol: 1.0e-14  # the default drops small singular values, which changes the least-squares answer
