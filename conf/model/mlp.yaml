estimator:
  classification: foldwise.estimators.network.NetworkClassifier
  regression: foldwise.estimators.network.NetworkRegressor
input: encoded
grid:
  max_iter: 3,6,12,24,48
  bins: 0,12
simpler:
  max_iter: lower
  bins: lower
  alpha: higher
grow: {setting: max_iter, start: 2, limit: 150, work: 2.0e+8, extra_columns: 128, averaged: n_networks}
space:
  hidden_layer_sizes: [[64, 64], [96, 96, 96], [128, 128], [256, 128], [256, 128, 128]]
  learning_rate_init: tag(log,interval(0.008,0.07))
  alpha: tag(log,interval(0.05,2))
  dropout: 0.0,0.1,0.25
  bins: 0,4,8,12,32
  preprocess.generate: none,arithmetic,terms,all
portfolio:
  - {hidden_layer_sizes: [256, 128], learning_rate_init: 0.04, alpha: 0.2, dropout: 0.0, bins: 0}
  - {hidden_layer_sizes: [64, 64], learning_rate_init: 0.055, alpha: 0.2, dropout: 0.25, bins: 4,
     preprocess.generate: all}
  - {hidden_layer_sizes: [128, 128], learning_rate_init: 0.03, alpha: 0.3, dropout: 0.0, bins: 12,
     preprocess.generate: terms}
  - {hidden_layer_sizes: [96, 96, 96], learning_rate_init: 0.04, alpha: 0.2, dropout: 0.0, bins: 0}
  - {hidden_layer_sizes: [64, 64], learning_rate_init: 0.012, alpha: 1.0, dropout: 0.1, bins: 8,
     preprocess.generate: all}
  - {hidden_layer_sizes: [128, 128], learning_rate_init: 0.02, alpha: 0.3, dropout: 0.25, bins: 32,
     preprocess.generate: terms}
