# Rules run as threads of the Snakemake process and hand their work to warm workers.
force-use-threads: true
scheduler: greedy
max-jobs-per-timespan: 100/0s
keep-going: true
# foldwise takes its own lock, which is released when the process exits.
nolock: true
drop-metadata: true
rerun-incomplete: true
resources:
  - mlflow_writers=1
