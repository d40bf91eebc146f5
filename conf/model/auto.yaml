# The families of model=auto. A share is a family's part of the steps, until results show which families help.
# Families that do not suit the task are left out. Extras never are included here, so that what is tried does
# not depend on what is installed: ask for them by name, as in model=auto,catboost.
families:
  lightgbm: {share: 6}
  mlp: {share: 3}
  gaussian_process: {share: 2, max_rows: 20000}  # beyond that, one fit costs as much as several others
  extra_trees: {share: 1.5, max_rows: 100000}  # beyond that, the saved forest takes gigabytes
  sparse_linear: {share: 1.2, text_share: 2.5}
  logistic: {share: 0.3}
  ridge: {share: 0.3, tasks: [regression]}
  okapi_knn: {tasks: [multilabel]}
