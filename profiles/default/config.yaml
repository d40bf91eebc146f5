# Rules run as threads of the Snakemake process and hand their work to warm workers.
force-use-threads: true
scheduler: greedy
max-jobs-per-timespan: 100/0s
keep-going: true
# foldwise holds a lock of its own, which dies with the process.
nolock: true
drop-metadata: true
rerun-incomplete: true
resources:
  - mlflow_writers=1
