import subprocess


localrules:
    track,
    aggregate,
    report,


# One process tracks, collects and reports, since importing MLflow takes longer than a small suite's work.
# Only a marker is its output, because Snakemake deletes outputs before their job runs, and when it fails.
rule report:
    input:
        [ancient(str(marker(job))) for job in plan.jobs],
    output:
        WORK / "reported",
    log:
        LOGS / "report.log",
    shell:
        "{PYTHON:q} timesurl report --suite={settings.suite:q} --results={settings.results:q} > {log:q} 2>&1"


rule track:
    input:
        WORK / "reported",


rule aggregate:
    input:
        WORK / "reported",


onerror:
    # After Ctrl+C, the SLURM plugin cancels only the jobs that it is watching, and goes on to submit
    # those that it had lined up. All of a run's jobs have one name, which is the run's alone.
    if name := getattr(workflow.scheduler._executor, "run_uuid", None):
        subprocess.run(["scancel", f"--name={name}"], check=False)
    for command in ("report", "status"):
        options = [f"--suite={settings.suite}", f"--results={settings.results}"]
        subprocess.run([*PYTHON, "timesurl", command, *options], check=False)
