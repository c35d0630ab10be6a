from timesurl.bench.driver import prepare
from timesurl.bench.plan import Plan
from timesurl.bench.settings import Settings
from timesurl.errors import explained

with explained():
    settings = Settings.from_config(config)
    # Every cluster job reads this file again, and must find the plan that it was submitted under.
    plan = prepare(settings) if workflow.is_main_process else Plan.read(settings.plan_file)


include: "workflow/rules/common.smk"
include: "workflow/rules/compute.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.track.output,
        rules.aggregate.output,
        rules.report.output,
    localrule: True
