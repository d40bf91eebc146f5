estimator:
  classification: foldwise.estimators.network.NetworkClassifier
  regression: foldwise.estimators.network.NetworkRegressor
input: encoded
grid:
  max_iter: 5,10,20,40,80
  bins: 0,12
simpler:
  max_iter: lower
  bins: lower
  alpha: higher
grow: {setting: max_iter, start: 3, limit: 200, work: 3.0e+8}
space:
  hidden_layer_sizes: [[64], [64, 64], [128, 128], [128, 128, 128], [256, 256]]
  learning_rate_init: tag(log,interval(0.001,0.01))
  alpha: tag(log,interval(0.0001,1))
  bins: 0,4,12,32
portfolio:
  - {hidden_layer_sizes: [128, 128], learning_rate_init: 0.004, alpha: 0.01, bins: 0}
  - {hidden_layer_sizes: [128, 128], learning_rate_init: 0.004, alpha: 0.01, bins: 12}
  - {hidden_layer_sizes: [256, 256], learning_rate_init: 0.003, alpha: 0.003, bins: 4}
