estimator:
  regression: foldwise.estimators.polynomial.PolynomialRegression
grid:
  degree: 1,2,3
simpler:
  degree: lower
