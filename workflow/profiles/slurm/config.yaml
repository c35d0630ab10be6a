executor: slurm
jobs: 100  # fewer are queued where the site has a cap
local-cores: 2
retries: 2  # each attempt asks for twice the memory and time, within the limits
latency-wait: 60
slurm-status-command: squeue
slurm-jobname-prefix: timesurl  # the run finds its jobs by name; each one's comment says what it runs
