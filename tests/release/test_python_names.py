"""The Python names that e17fdad made public."""

from sklearn.preprocessing import MultiLabelBinarizer

from foldwise import OkapiKNN, count_terms


def test_okapi_knn_ranks_labels_from_counted_terms():
    training = count_terms(["Oil prices rise", "Wheat harvest fails", "Bank cuts rates", "Gold mine opens"])
    topics = MultiLabelBinarizer()
    y = topics.fit_transform([["crude"], ["grain", "wheat"], ["interest"], ["gold"]])
    model = OkapiKNN(n_neighbors=2).fit(training.counts, y)
    new = count_terms(["A poor wheat harvest lifts prices"], training.vocabulary)
    ranked = model.rank_labels(new.counts)[0]
    assert list(topics.classes_[ranked[ranked >= 0]]) == ["grain", "wheat", "crude"]
