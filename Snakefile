from timesurl.bench.slurm import plugin
from timesurl.bench.run.driver import prepare
from timesurl.bench.run.invocation import Invocation
from timesurl.bench.cells import Plan
from timesurl.bench.suite.settings import Settings
from timesurl.errors import explained

with explained():
    if workflow.is_main_process:
        invocation = Invocation.current(workflow.rundir)
        settings = invocation.settings(config)
        plan, WORK = prepare(settings, invocation)
        plugin.install()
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
