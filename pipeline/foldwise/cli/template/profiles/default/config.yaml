# Snakemake reads this by itself. foldwise's jobs then share warm workers, and need not each import Python's libraries.
force-use-threads: true
