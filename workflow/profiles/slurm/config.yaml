executor: slurm
jobs: 100
local-cores: 2
retries: 2  # each attempt asks for twice the memory and time, within the limits
latency-wait: 60
slurm-status-command: squeue  # with sacct, a cancelled job hangs the workflow
slurm-status-attempts: 30
slurm-jobname-prefix: timesurl  # the plugin finds its jobs by name; each one's comment says what it runs
