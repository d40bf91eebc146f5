# The rules that fit models go to the queue; the light rules run where foldwise was started.
# Copy this folder to add your own slurm_partition and slurm_account under default-resources.
executor: slurm
jobs: 50
latency-wait: 30
slurm-init-seconds-before-status-checks: 5
seconds-between-status-checks: 5
