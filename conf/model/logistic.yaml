estimator:
  classification: sklearn.linear_model.LogisticRegression
params:
  max_iter: 1000
grid:
  C: 0.001,0.01,0.1,1,10,100
simpler:
  C: lower
space:
  C: tag(log,interval(0.001,100))
portfolio:
  - {C: 0.3}
  - {C: 10.0}
  - {C: 0.03}
