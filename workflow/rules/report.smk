import subprocess


localrules:
    track,
    aggregate,
    report,


# MLflow's database is not an output, because Snakemake deletes outputs before their job runs.
rule track:
    input:
        [ancient(str(marker(job))) for job in plan.jobs],
    output:
        WORK / "tracked",
    log:
        LOGS / "track.log",
    shell:
        "{PYTHON:q} timesurl.bench track {settings.plan_file:q} > {log:q} 2>&1"


rule aggregate:
    input:
        WORK / "tracked",
    output:
        FOLDER / "results.jsonl",
    log:
        LOGS / "aggregate.log",
    shell:
        "{PYTHON:q} timesurl.bench aggregate {settings.plan_file:q} > {log:q} 2>&1"


rule report:
    input:
        FOLDER / "results.jsonl",
    output:
        FOLDER / "report.html",
        FOLDER / "metrics.csv",
    log:
        LOGS / "report.log",
    shell:
        "{PYTHON:q} timesurl.report {input:q} > {log:q} 2>&1"


onerror:
    for command in ("report", "status"):
        options = [f"--suite={settings.suite}", f"--results={settings.results}"]
        subprocess.run([*PYTHON, "timesurl", command, *options], check=False)
