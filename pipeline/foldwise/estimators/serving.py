"""How MLflow loads and serves a saved model. Each model's MLmodel file names this module.

MLflow casts input to a model's signature, which would refuse integers for a double, and reads CSV with
pandas' defaults, which turn `007` into 7 and `None` into a gap. A foldwise model reads its input as it read
its training file, so those steps are skipped for it. MLflow has no setting for that: this is the one place
that replaces its private functions. Other models are not affected.
"""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.estimators import bundled
from foldwise.estimators.model import Model

# A CSV request cannot carry parameters, so the server's environment can set this one instead.
PARAMETER, VARIABLE = "details", "FOLDWISE_DETAILS"

_own_columns: set[tuple[str, ...]] = set()


class Served:
    def __init__(self, model: Model) -> None:
        self.sklearn_model = model

    def get_raw_model(self) -> Model:
        return self.sklearn_model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> Any:
        details = (params or {}).get(PARAMETER) or os.environ.get(VARIABLE, "").lower() in ("1", "true")
        return self.sklearn_model.predict_table(data) if details else self.sklearn_model.predict(data)


def _load_pyfunc(path: str) -> Served:
    # MLflow has put the model's partial copies of packages first, where they would hide the whole ones.
    for code in [place for place in sys.path if Path(place) == Path(path, "code").absolute()]:
        sys.path.remove(code)
        sys.path.append(code)
    model = bundled.load(Path(path))
    _own_columns.add(tuple(model.feature_names_in_))
    _skip_casting()
    if server := sys.modules.get("mlflow.pyfunc.scoring_server"):
        _keep_requests_as_sent(server)
    return Served(model)


@cache
def _skip_casting() -> None:
    pyfunc: Any = sys.modules["mlflow.pyfunc"]
    validate = pyfunc._validate_prediction_input

    def unless_own(data: Any, params: Any, inputs: Any, params_schema: Any, flavor: Any = None) -> Any:
        return validate(data, params, None if flavor == __name__ else inputs, params_schema, flavor)

    pyfunc._validate_prediction_input = unless_own


@cache
def _keep_requests_as_sent(server: Any) -> None:
    parse_csv, parse_json = server.parse_csv_input, server.infer_and_parse_data

    def is_own(schema: Any) -> bool:
        return schema is not None and tuple(schema.input_names()) in _own_columns

    def from_csv(csv_input: Any, schema: Any = None) -> Any:
        if not is_own(schema):
            return parse_csv(csv_input, schema)
        return pd.read_csv(csv_input, dtype=str, keep_default_na=False, na_values="", skip_blank_lines=False)

    def from_json(data: Any, schema: Any = None) -> Any:
        if not is_own(schema):
            return parse_json(data, schema)
        # MLflow would make arrays of one type from these, which a null or a record defeats.
        rows = [data[key] for key in ("instances", "inputs") if key in data]
        return rows[0] if len(rows) == 1 else parse_json(data, None)

    server.parse_csv_input, server.infer_and_parse_data = from_csv, from_json
