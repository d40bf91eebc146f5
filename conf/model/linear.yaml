estimator:
  regression: foldwise.estimators.least_squares.LeastSquares
params:
  tol: 1.0e-12  # the default drops small singular values, which changes the least-squares answer
