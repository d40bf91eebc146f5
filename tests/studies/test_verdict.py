import pytest

from foldwise.store.summary import StudySummary
from foldwise.studies import verdict


@pytest.mark.parametrize(
    ("means", "said"),
    [
        ((5, 10, 20), "too small for the largest"),
        ((20, 10, 5), "too large for the largest"),
        ((22, 36, 16), "peak of 36 near 200 rows"),
        ((22, 9, 16), "low of 9 near 200 rows"),
        ((10, 11, 10.5), "no drift with size is shown"),
    ],
)
def test_a_study_says_how_the_best_value_moves(means, said):
    sizes = [
        {"size": size, "best_mean": mean, "best_low": mean - 1, "best_high": mean + 1, "score_mean": 0.5}
        for size, mean in zip((100, 200, 400), means, strict=True)
    ]
    summary = {"sizes": sizes, "setting": "k", "family": "knn", "metric": "accuracy", "trials": 9}
    assert said in verdict.of_study(StudySummary.model_construct(**summary, uniform=False, regret=None))
