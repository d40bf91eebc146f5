estimator:
  regression: sklearn.linear_model.LinearRegression
params:
  tol: 1.0e-12  # the default drops small singular values, which changes the least-squares answer
