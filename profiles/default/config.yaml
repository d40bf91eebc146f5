# Rules run as threads of the Snakemake process and hand their work to warm workers.
force-use-threads: true
scheduler: greedy
keep-going: true
rerun-incomplete: true
resources:
  - mlflow_writers=1
