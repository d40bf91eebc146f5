"""The training rows that a prediction is explained against."""

import numpy as np
import pandas as pd

from foldwise.data.dataset import Dataset
from foldwise.errors import InputError
from foldwise.estimators import inputs
from foldwise.estimators.model import Model
from foldwise.evaluation.explaining import swapping
from foldwise.store.results import Result

FILE = "background.parquet"
_ROWS = 200


def sample_of(model: Model, trained: Dataset, seed: int) -> pd.DataFrame | None:
    """In the model's own columns. None if it takes no table."""
    if model.task == "multilabel" or model.example is None:
        return None
    features = trained.features.take(np.sort(np.random.default_rng(seed).permutation(len(trained))[:_ROWS]))
    known = {name: column.to_numpy() for name, column in swapping.own_columns(features).items()}
    known |= {name: text.strings[text.codes] for name, text in features.texts.items()}
    known |= features.columns
    return pd.DataFrame({name: known[name] for name in inputs.names_of(model.reading)})


def recalled(result: Result, model: Model) -> pd.DataFrame:
    """A result that kept no rows has its model's typical row instead."""
    if model.task == "multilabel":
        raise InputError("A ranking of several labels cannot be explained: there is no one number to split.")
    if result.has(FILE):
        return result.table(FILE)
    if model.example is None:
        raise InputError(
            "This result kept no rows to compare with. Run it again, on a table with named columns."
        )
    return pd.DataFrame([model.example])
