estimator:
  classification: sklearn.svm.SVC
  regression: sklearn.svm.SVR
grid:
  C: 0.1,1,10,100
simpler:
  C: lower
  degree: lower
  gamma: lower
space:
  C: tag(log,interval(0.03,300))
  gamma: tag(log,interval(0.0003,1))
