estimator:
  classification: lightgbm.LGBMClassifier
  regression: lightgbm.LGBMRegressor
input: native
params:
  deterministic: true
  force_col_wise: true  # otherwise it times both histogram layouts, and their sums round differently
  subsample_freq: 1
  verbose: -1
grid:
  n_estimators: 25,50,100,200,400
  num_leaves: 7,31
simpler:
  n_estimators: lower
  num_leaves: lower
  max_depth: lower
  min_child_samples: higher
grow: {setting: n_estimators, start: 32, limit: 3000, work: 1.2e+9, rate: learning_rate, refit_power: 0.6,
       per_class: true}
space:
  num_leaves: tag(log,int(interval(3,128)))
  min_child_samples: tag(log,int(interval(2,100)))
  colsample_bytree: interval(0.2,1.0)
  subsample: interval(0.5,1.0)
  reg_lambda: tag(log,interval(0.01,30))
  max_bin: 31,63,255,1023
  extra_trees: false,true
  preprocess.generate: none,arithmetic,terms,all
portfolio:
  # A quick one first, so that even a short budget gives a model.
  - {num_leaves: 15, min_child_samples: 20, colsample_bytree: 0.7, subsample: 1.0, reg_lambda: 1.0,
     max_bin: 63, extra_trees: false, n_estimators: 20, learning_rate: 0.3}
  - {num_leaves: 28, min_child_samples: 10, colsample_bytree: 0.55, subsample: 0.85, reg_lambda: 0.5,
     max_bin: 255, extra_trees: false}
  - {num_leaves: 10, min_child_samples: 5, colsample_bytree: 0.45, subsample: 0.85, reg_lambda: 1.0,
     max_bin: 255, extra_trees: false, preprocess.generate: all}
  - {num_leaves: 32, min_child_samples: 3, colsample_bytree: 0.8, subsample: 1.0, reg_lambda: 0.3,
     max_bin: 63, extra_trees: true, preprocess.generate: terms}
  - {num_leaves: 7, min_child_samples: 5, colsample_bytree: 0.4, subsample: 0.9, reg_lambda: 1.0,
     max_bin: 1023, extra_trees: false, preprocess.generate: terms}
  - {num_leaves: 80, min_child_samples: 8, colsample_bytree: 0.45, subsample: 0.8, reg_lambda: 2.0,
     max_bin: 255, extra_trees: false, preprocess.generate: all}
  - {num_leaves: 10, min_child_samples: 5, colsample_bytree: 0.5, subsample: 0.7, reg_lambda: 1.0,
     max_bin: 63, extra_trees: true, max_cat_to_onehot: 100, preprocess.generate: arithmetic}
