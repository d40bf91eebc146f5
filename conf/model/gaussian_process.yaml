estimator:
  classification: foldwise.estimators.gaussian_process.GaussianProcessClassifier
  regression: foldwise.estimators.gaussian_process.GaussianProcessRegressor
input: encoded
grid:
  bins: 0,8,32
simpler:
  alpha: higher
  bins: lower
  max_iter: lower
space:
  alpha: tag(log,interval(1.5,30))
  bins: 0,4,8,16,32
  batch_size: 300,450,700,1000
  max_iter: 20,30,45
  preprocess.generate: none,arithmetic,terms,all
portfolio:
  - {alpha: 6.0, bins: 16, batch_size: 450, max_iter: 20, preprocess.generate: arithmetic}
  - {alpha: 6.0, bins: 32, batch_size: 700, max_iter: 30, preprocess.generate: terms}
  - {alpha: 15.0, bins: 8, batch_size: 450, max_iter: 30, preprocess.generate: all}
  - {alpha: 4.0, bins: 4, batch_size: 700, max_iter: 30}
