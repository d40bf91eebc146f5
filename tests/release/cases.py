"""The commands whose names and defaults e17fdad.json records."""

import shlex

HOUSES = "data.path=houses.csv 'data.features=[area,rooms,district,sold]'"
PRICE = f"{HOUSES} data.target=price"
QUICK = f"{HOUSES} data.target=quick"
STORIES = "data.path=houses.csv 'data.features=[]' data.text=story cv.folds=4"
RIDGE = "model=ridge model.alpha=0.1,10,100"
LOGISTIC = "model=logistic model.C=0.1,1"

# Pinned: the names in their tables, summary, config and MLflow runs.
MAIN = {
    "default": "run model=logistic,knn,tree",
    "regression": f"run {PRICE} cv.folds=3 cv.train_scores=true"
    " model=linear,polynomial,ridge,lasso,knn,svm,tree,forest,boosting",
    "study": "study data=diabetes model=ridge 'study.sizes=[40,80]' study.trials=3 'study.strategies="
    "[half_split,kfold,repeated_kfold,smoothed,size_aware,smoothed_half,size_aware_half]'",
}

# Between them, these give every key and every named choice.
KEYS = {
    "reading": "run data.path=houses.csv data.target=quick data.task=classification data.positive=no"
    " 'data.drop=[story,tags,part,price]' data.group=street 'data.missing=[unknown]' 'data.not_missing=[NA]'"
    " 'data.categories=[rooms]' data.separator=, data.decimal=. data.thousands=_ data.encoding=utf-8"
    " data.header=true data.dates=%Y-%m-%d seed=3 sample.size=90 holdout=random holdout.size=0.25"
    " cv=kfold cv.folds=3 cv.repeats=2 cv.shuffle=true preprocess=auto preprocess.impute=mean"
    " preprocess.scale=true preprocess.max_categories=4 model=logistic"
    " 'model.C=tag(log,interval(0.01,10))' search.samples=3 search.seed=1 metric=f1 nested.folds=2"
    " refit.include_holdout=true train.timeout=600 train.jobs=2",
    "workbook": f"run data.path=houses.xlsx data.sheet=sales data.target=price data.features=rooms {RIDGE}",
    "time": f"run {PRICE} {RIDGE} data.time=sold cv=time cv.size=10 holdout=last",
    "holdout_column": f"run {PRICE} {RIDGE} holdout=column holdout.column=part holdout.value=test",
    "holdout_file": f"run {PRICE} {RIDGE} holdout=file holdout.path=later.csv",
    "splits": "run data=iris sample.size=30 model=knn model.n_neighbors=1,5 preprocess=none holdout=none"
    " cv=loo,shuffle,single",
    "selection": "run data=digits sample.size=200 model=knn selection=one_se,smoothed,size_aware",
    "class_metrics": f"run {QUICK} {LOGISTIC}"
    " metric=accuracy,balanced_accuracy,f1_macro,roc_auc,log_loss,f1,precision,recall,brier",
    "regression_metrics": f"run {PRICE} {RIDGE} metric=mse,rmse,mae,r2",
    "label_metrics": f"run {STORIES} data.target=tags data.task=multilabel model.n_neighbors=3,9"
    " metric=r_precision,precision_at_1",
    "preset": "run experiment=worked_example",
    "study_range": "study data=diabetes model=knn 'model.n_neighbors=range(1,9)' study.setting=n_neighbors"
    " study.min_size=30 study.max_size=90 study.trials=6 study.test_size=50 study.patience=3",
}

LABELS = {"labels": f"run {STORIES} data.target=tags data.task=multilabel 'data.label_separator=;'"}

ALL = MAIN | KEYS | LABELS


def words(case):
    # A name each, so that cases can share a results folder. The default run keeps its table's.
    return [*shlex.split(ALL[case]), *([] if case == "default" else [f"name={case}"])]
