kind: kfold
