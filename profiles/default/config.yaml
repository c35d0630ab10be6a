# Snakemake applies this to every run, with or without --profile.
cores: all
keep-going: true
rerun-incomplete: true
rerun-triggers: mtime  # the store's keys notice changed parameters, code and data
scheduler: greedy
show-failed-logs: true
