"""Applies the winner to new rows."""

from pathlib import Path

import pandas as pd

import foldwise

model = foldwise.load_model(Path(snakemake.input.model).parent)
model.predict_table(pd.read_csv(snakemake.input.new)).to_csv(snakemake.output[0], index=False)
