"""Which of the user's columns each column of an estimator's input was made from."""

from typing import Any

import numpy as np

from foldwise.data.dataset import Features
from foldwise.estimators.encoder import Encoder
from foldwise.estimators.enriched import Enriched
from foldwise.estimators.objects import Steps
from foldwise.estimators.preprocessor import Preprocessor, expanded
from foldwise.estimators.sparse_input import SparseInput
from foldwise.evaluation.explaining import swapping

_NO_ROWS = np.arange(0)


def of(preprocessor: Any, features: Features) -> list[str | None]:
    """None stands for a column that was made from several."""
    text = next(iter(features.texts)) if len(features.texts) == 1 else None
    if isinstance(preprocessor, Steps):
        return [None] if preprocessor.transformers else list(swapping.own_columns(features))
    if isinstance(preprocessor, Enriched):
        if preprocessor.generate:
            return [None]
        added = [np.empty((0, len(adder.names))) for adder in preprocessor.adders_]
        inner = of(preprocessor.inner, preprocessor._with(features, _NO_ROWS, added))
        return [name if name in features.columns or name in features.texts else text for name in inner]
    if isinstance(preprocessor, Encoder):
        return _of_encoder(preprocessor, features, text)
    source = _of_expanded(features)
    if isinstance(preprocessor, SparseInput):
        widths = [
            (source[name], len(edges) + gappy) for name, (edges, *_, gappy) in preprocessor.numbers_.items()
        ]
        widths += [(source[name], len(levels)) for name, levels in preprocessor.categories_.items()]
        for name, terms in preprocessor.terms_.items():
            own = features.texts[name]
            widths.append((name, terms.of_strings(own).shape[1]))
            widths += [(name, own.vectors[preprocessor.embed].shape[1])] if preprocessor.embed else []
        return [name for name, width in widths for _ in range(width)]
    assert isinstance(preprocessor, Preprocessor)
    names: list[str | None] = [source.get(name, name) for name in preprocessor.numbers_]
    names += [source[name] for name, levels in preprocessor.categories_.items() for _ in levels]
    return names + [text] * (0 if preprocessor.terms_ is None else len(preprocessor.terms_))


def _of_expanded(features: Features) -> dict[str, str]:
    return {
        part: name
        for name, column in features.columns.items()
        for part, _ in expanded(Features({name: column}), _NO_ROWS)
    }


def _of_encoder(encoder: Encoder, features: Features, text: str | None) -> list[str | None]:
    names: list[str | None] = [*features.columns, *encoder.gappy_]
    names += [name for name, (_, means, _) in encoder.levels_.items() for _ in range(means.shape[1] + 1)]
    names += [text] * (encoder.components_.shape[1] if encoder.tfidf_ else 0)
    # The derived columns are named by their positions.
    columns = [*features.columns.values(), *[np.empty(0)] * (len(names) - len(features.columns))]
    derived = Features({str(at): column for at, column in enumerate(columns)})
    positions = (
        of(encoder.preprocessor_, derived) if encoder.kind == "encoded" else _of_expanded(derived).values()
    )
    return [names[int(str(at))] for at in positions]
