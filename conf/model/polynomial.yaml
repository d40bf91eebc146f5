estimator:
  regression: foldwise.estimators.polynomial.PolynomialRegression
sparse: false
grid:
  degree: 1,2,3
simpler:
  degree: lower
