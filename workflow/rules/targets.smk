from timesurl.bench.run.driver import closing_words
from timesurl.tasks.table import TASKS

# The driver has already limited the plan's jobs to the tables that are named as targets.
for task in TASKS.values():

    rule:
        name:
            task.table
        input:
            WORK / "reported",
            WORK / "shown" / "tables",
        localrule: True


# For `snakemake --report`, which shows only outputs. Copies, because Snakemake deletes outputs.
rule show:
    input:
        WORK / "reported",
    output:
        tables=report(
            directory(WORK / "shown" / "tables"),
            patterns=["{name}.csv"],
            category="Tables",
            labels={"table": "{name}"},
        ),
        figures=report(
            directory(WORK / "shown" / "figures"),
            patterns=["{name}.png"],
            category="Figures",
            labels={"figure": "{name}"},
        ),
    localrule: True
    shell:
        "for kind in tables figures; do mkdir -p {WORK:q}/shown/$kind;"
        " if [ -d {FOLDER:q}/$kind ]; then cp -r {FOLDER:q}/$kind {WORK:q}/shown; fi; done"


onsuccess:
    if (WORK / "reported").exists():
        closing_words(FOLDER)
