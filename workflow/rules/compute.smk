localrules:
    download,
    download_dataset,
    download_weights,


rule download:
    input:
        [FINGERPRINTS.path(data) for data in plan.needed_data],
        [weights_marker(key) for key in plan.needed_weights],


# The data files are not outputs, because Snakemake deletes a failed job's outputs.
rule download_dataset:
    output:
        FINGERPRINTS.path("{data}"),
    log:
        LOGS / "download-{data}.log",
    retries: 0
    resources:
        downloads=1,
    shell:
        "{PYTHON:q} timesurl.bench download {settings.plan_file:q} {wildcards.data:q} > {log:q} 2>&1"


rule download_weights:
    output:
        touch(weights_marker("{weights}")),
    log:
        LOGS / "download-weights-{weights}.log",
    retries: 0
    resources:
        downloads=1,
    shell:
        "{PYTHON:q} timesurl.bench weights {settings.plan_file:q} {wildcards.weights} > {log:q} 2>&1"


for stage in STAGES:

    rule:
        name:
            stage
        input:
            prerequisites,
        output:
            touch(WORK / f"{stage}-{{job}}.done"),
        log:
            LOGS / f"{stage}-{{job}}.log",
        priority: longest_first
        threads: 1
        resources:
            **{name: job_resource(name) for name in requests.RESOURCES},
        shell:
            "NUMBA_NUM_THREADS={threads} {KEEP_FREED_MEMORY} "
            "{PYTHON:q} timesurl.bench {rule} {settings.plan_file:q} {wildcards.job} > {log:q} 2>&1"
