"""Adds sentence embeddings to the sample's text. Nothing is learned, so one pass serves every split."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.config.plan import Plan
from foldwise.search import embedding
from foldwise.store import files, lock
from foldwise.store.layout import Out


def run(plan: Plan, out: Out, cores: int, dataset: Path, sample: Path, with_vectors: Path) -> None:
    table, rows = (
        files.read_object(dataset).with_texts(plan.texts, plan.request.counts_words),
        files.read_object(sample),
    )
    texts = table.features.texts
    used = {name: np.unique(text.codes[rows]) for name, text in texts.items()}
    strings = pd.Index([]).append([texts[name].strings[codes] for name, codes in used.items()]).unique()
    for model in plan.request.embedders.values():
        with lock.hold(out.locks / model.key):
            vectors = embedding.vectors(model, strings.tolist(), out, cores)
        for name, text in texts.items():  # a string outside the sample gets any vector
            texts[name] = replace(
                text, vectors=text.vectors | {model.key: vectors[strings.get_indexer(text.strings)]}
            )
    files.write_object(with_vectors, table)
