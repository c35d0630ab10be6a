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
    for command in ("report", "status"):
        options = [f"--suite={settings.suite}", f"--results={settings.results}"]
        subprocess.run([*PYTHON, "timesurl", command, *options], check=False)
