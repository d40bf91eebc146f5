estimator:
  classification: catboost.CatBoostClassifier
  regression: catboost.CatBoostRegressor
input: native
params:
  allow_writing_files: false
  verbose: false
  # Left unset, these four would depend on the number of iterations, and one fit could not serve several.
  learning_rate: 0.1
  boosting_type: Plain
  leaf_estimation_iterations: 1
  max_ctr_complexity: 2
grid:
  iterations: 50,100,200,400
simpler:
  iterations: lower
  depth: lower
grow: {setting: iterations, start: 64, limit: 3000, work: 1.0e+9, rate: learning_rate, refit_power: 0.6,
       per_class: true}
space:
  depth: int(interval(3,8))
  l2_leaf_reg: tag(log,interval(0.3,30))
  random_strength: tag(log,interval(0.1,10))
  one_hot_max_size: 2,10,100
  preprocess.generate: none,terms,all
portfolio:
  - {depth: 6, l2_leaf_reg: 3.0, random_strength: 1.0, one_hot_max_size: 10}
