import subprocess


localrules:
    track,
    aggregate,
    report,


# Only markers are outputs, because Snakemake deletes outputs before their job runs, and when it fails.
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
        touch(WORK / "aggregated"),
    log:
        LOGS / "aggregate.log",
    shell:
        "{PYTHON:q} timesurl.bench aggregate {settings.plan_file:q} > {log:q} 2>&1"


rule report:
    input:
        WORK / "aggregated",
    output:
        touch(WORK / "reported"),
    log:
        LOGS / "report.log",
    shell:
        "{PYTHON:q} timesurl.report {FOLDER:q}/results.jsonl > {log:q} 2>&1"


onerror:
    for command in ("report", "status"):
        options = [f"--suite={settings.suite}", f"--results={settings.results}"]
        subprocess.run([*PYTHON, "timesurl", command, *options], check=False)
