estimator: my_model.build
grid:
  pca__n_components: 2,5,10
  logisticregression__C: 0.1,1
