"""Makes the table to learn from, and some new rows. Put your own fetching and cleaning here."""

from sklearn.datasets import load_breast_cancer

tumours = load_breast_cancer(as_frame=True)
table = tumours.data.assign(diagnosis=tumours.target_names[tumours.target])
table[:-20].to_csv(snakemake.output.table, index=False)
table[-20:].drop(columns="diagnosis").to_csv(snakemake.output.new, index=False)
