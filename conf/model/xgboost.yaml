estimator:
  classification: xgboost.XGBClassifier
  regression: xgboost.XGBRegressor
input: native
params:
  enable_categorical: true
  learning_rate: 0.1
  n_jobs: 1
grid:
  n_estimators: 25,50,100,200,400
  max_depth: 3,6
simpler:
  n_estimators: lower
  max_depth: lower
  min_child_weight: higher
grow: {setting: n_estimators, start: 32, limit: 3000, work: 1.2e+9, rate: learning_rate, refit_power: 0.6,
       per_class: true}
space:
  max_depth: int(interval(2,10))
  min_child_weight: tag(log,interval(0.1,20))
  colsample_bytree: interval(0.3,1.0)
  subsample: interval(0.5,1.0)
  reg_lambda: tag(log,interval(0.01,30))
  preprocess.generate: none,terms,all
portfolio:
  - {max_depth: 6, min_child_weight: 1.0, colsample_bytree: 0.6, subsample: 0.85, reg_lambda: 1.0}
  - {max_depth: 3, min_child_weight: 0.5, colsample_bytree: 0.5, subsample: 0.9, reg_lambda: 1.0}
