from timesurl.bench import slurm_plugin
from timesurl.bench.driver import prepare
from timesurl.bench.invocation import Invocation
from timesurl.bench.plan import Plan
from timesurl.bench.settings import Settings
from timesurl.errors import explained

with explained():
    if workflow.is_main_process:
        invocation = Invocation.current(workflow.rundir)
        settings = invocation.settings(config)
        plan, WORK = prepare(settings, invocation)
        slurm_plugin.install()
    else:  # every cluster job reads this file again, and must find the plan that it was submitted under
        settings = Settings.from_config(config)
        plan, WORK = Plan.read(settings.plan_file), settings.plan_file.parent


include: "workflow/rules/common.smk"
include: "workflow/rules/compute.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/targets.smk"


rule all:
    default_target: True
    input:
        WORK / "reported",
        rules.show.output,
    localrule: True
