estimator:
  classification: foldwise.estimators.kernel_ridge.KernelRidgeClassifier
  regression: foldwise.estimators.kernel_ridge.KernelRidgeRegressor
input: encoded
grid:
  alpha: 0.01,0.1,1
simpler:
  alpha: higher
  rounds: lower
space:
  alpha: tag(log,interval(0.003,1.5))
  width: tag(log,interval(0.7,10))
  rounds: 1,2,3
  power: interval(0.15,0.55)
  rotate: true,false
portfolio:
  - {alpha: 0.03, width: 3.0, rounds: 2, power: 0.3, rotate: true}
  - {alpha: 0.1, width: 3.0, rounds: 2, power: 0.4, rotate: false}
