# Reads the study, and answers the rules' questions about its plan.

import shlex
import sys
from pathlib import Path

from ampsweep.core.errors import StudyError
from ampsweep.pipeline import shipped
from ampsweep.pipeline.display import print_thresholds
from ampsweep.pipeline.invocation import Invocation
from ampsweep.pipeline.plan import ROOT, Plan

# The stores are not declared as outputs, because Snakemake deletes those before a rerun and after a
# failure. The rules leave marks in the invocation's work folder instead.
WORK = f"{ROOT}/{{work}}"


wildcard_constraints:
    work="[0-9a-f]+",
    job="[0-9]+",


def refusing(action, *arguments):
    """Ends with the message alone, where Snakemake would bury it in a traceback."""
    try:
        return action(*arguments)
    except StudyError as error:
        sys.exit(f"ampsweep: {error}")


# A batch job reads this file too, but finds all it needs in the work folder.
if workflow.is_main_process:
    # The default is no `configfile:`, which Snakemake would merge into the user's study.
    files = workflow.config_settings.configfiles or [shipped.studies()["sensing"]]
    invocation = refusing(Invocation, files, workflow.config_settings.config)
    if invocation.finished:
        print_thresholds(invocation.folder)
    if invocation.settings.workers != "local":

        localrules:
            simulate,


def final_report(wildcards):
    if not workflow.is_main_process:
        return []
    batch_jobs = (
        (workflow.resource_settings.nodes or 0)
        if workflow.non_local_exec_or_dryrun
        else 0
    )
    # There are no such settings if Snakemake is only asked for its report.
    retries = getattr(workflow.execution_settings, "retries", 0)
    return refusing(invocation.work, batch_jobs, retries) / "report.html"


def plan(wildcards):
    return Plan(ROOT / wildcards.work)


def job(wildcards):
    return plan(wildcards).job(int(wildcards.job))


def job_cores(wildcards):
    if plan(wildcards).settings.workers != "local":
        return 1
    return job(wildcards).cores or workflow.cores


def job_megabytes(wildcards, attempt):
    return job(wildcards).megabytes(
        attempt, 1e9 * plan(wildcards).settings.job_gigabytes
    )


def job_minutes(wildcards, attempt):
    return job(wildcards).minutes(attempt, 60 * plan(wildcards).settings.walltime)


def all_jobs(wildcards):
    return [
        f"{ROOT}/{wildcards.work}/job-{n}.done"
        for n in range(plan(wildcards).job_count)
    ]


def step(wildcards):
    """The start of a rule's command."""
    work = ROOT / wildcards.work
    if "conda" in {
        method.item_to_choice()
        for method in workflow.deployment_settings.deployment_method
    }:
        return f"PYTHONPATH={work} python -P -m ampsweep step {work}"
    return f"{shlex.quote(plan(wildcards).python)} -P -m ampsweep step {work}"
