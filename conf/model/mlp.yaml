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
grow: {setting: max_iter, start: 3, limit: 200, work: 1.0e+9}
space:
  hidden_layer_sizes: [[64, 64], [128, 128], [128, 128, 128], [256, 128], [256, 256]]
  learning_rate_init: tag(log,interval(0.002,0.01))
  alpha: tag(log,interval(0.003,1.5))
  dropout: 0.0,0.1,0.25
  bins: 0,4,8,12,24
portfolio:
  - {hidden_layer_sizes: [128, 128], learning_rate_init: 0.004, alpha: 0.06, dropout: 0.0, bins: 12}
  - {hidden_layer_sizes: [256, 128], learning_rate_init: 0.005, alpha: 0.01, dropout: 0.1, bins: 0}
  - {hidden_layer_sizes: [128, 128], learning_rate_init: 0.004, alpha: 0.05, dropout: 0.25, bins: 8}
  - {hidden_layer_sizes: [64, 64], learning_rate_init: 0.004, alpha: 0.5, dropout: 0.1, bins: 4}
