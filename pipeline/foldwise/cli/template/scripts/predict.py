"""Applies the winner to new rows."""

import sys
from pathlib import Path

import pandas as pd

import foldwise

model_folder, new_path, output_path = sys.argv[1:]
model = foldwise.load_model(Path(model_folder).parent)
model.predict_table(pd.read_csv(new_path)).to_csv(output_path, index=False)
