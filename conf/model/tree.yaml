estimator:
  classification: sklearn.tree.DecisionTreeClassifier
  regression: sklearn.tree.DecisionTreeRegressor
grid:
  max_depth: 1,2,3,5,8,12,20
simpler:
  max_depth: lower
  max_leaf_nodes: lower
  min_samples_leaf: higher
  ccp_alpha: higher
