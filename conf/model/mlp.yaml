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
  hidden_layer_sizes: [[64], [64, 64], [128, 128], [128, 128, 128], [256, 128], [256, 256]]
  learning_rate_init: tag(log,interval(0.001,0.012))
  alpha: tag(log,interval(0.003,2))
  bins: 0,4,8,12,24
portfolio:
  - {hidden_layer_sizes: [128, 128], learning_rate_init: 0.004, alpha: 0.08, bins: 12}
  - {hidden_layer_sizes: [128, 128], learning_rate_init: 0.007, alpha: 0.08, bins: 0}
  - {hidden_layer_sizes: [256, 128], learning_rate_init: 0.003, alpha: 0.03, bins: 8}
  - {hidden_layer_sizes: [64, 64], learning_rate_init: 0.004, alpha: 0.4, bins: 4}
