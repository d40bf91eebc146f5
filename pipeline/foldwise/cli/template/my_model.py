"""Your own model: any scikit-learn estimator. conf/model/mine.yaml gives the settings to try."""

from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


def build():
    return make_pipeline(PCA(), LogisticRegression(max_iter=1000))
