"""Makes the table to learn from, and some new rows. Put your own fetching and cleaning here."""

import sys

from sklearn.datasets import load_breast_cancer

table_path, new_path = sys.argv[1:]
tumours = load_breast_cancer(as_frame=True)
table = tumours.data.assign(diagnosis=tumours.target_names[tumours.target])
table[:-20].to_csv(table_path, index=False)
table[-20:].drop(columns="diagnosis").to_csv(new_path, index=False)
