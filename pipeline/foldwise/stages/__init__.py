"""One module per Snakemake rule. Each `run` takes the rule's inputs and outputs, under the same names."""
