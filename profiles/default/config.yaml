# Rules run as threads of the Snakemake process and hand their work to warm workers.
force-use-threads: true
scheduler: greedy
keep-going: true
# foldwise takes its own lock, which is released when the process exits.
nolock: true
drop-metadata: true
rerun-incomplete: true
resources:
  - mlflow_writers=1
