estimator:
  classification: sklearn.linear_model.LogisticRegression
params:
  max_iter: 1000
grid:
  C: 0.001,0.01,0.1,1,10,100
simpler:
  C: lower
