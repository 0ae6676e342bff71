# Reads the study, and answers the rules' questions about its plan.

import shlex
import sys
from pathlib import Path

from ampsweep.core.errors import StudyError
from ampsweep.pipeline import shipped
from ampsweep.pipeline.invocation import Invocation, read_keys
from ampsweep.pipeline.plan import ROOT, Plan

# The stores are not declared as outputs, because Snakemake deletes those before a rerun and after a
# failure. The rules leave marks in the invocation's work folder instead. These are `local`, so that
# neither a module's prefix nor a storage provider moves them.
WORK = f"{ROOT}/{{work}}"


def refusing(action, *arguments):
    """Ends with the message alone, where Snakemake would bury it in a traceback."""
    try:
        return action(*arguments)
    except StudyError as error:
        sys.exit(f"ampsweep: {error}")


# A batch job reads this file too, but finds all it needs in the work folder.
invocation = None
if workflow.is_main_process:
    command_line = workflow.config_settings
    if config and config != command_line.overwrite_config:
        # Another workflow gave the study, through `module` or its own `configfile:`.
        keys, changes = {}, config
    else:
        # Files are read again, as text: Snakemake's YAML would change values such as 010 or `no`.
        # The default study is not a `configfile:`, which Snakemake would merge into the user's.
        files = command_line.configfiles or [shipped.studies()["sensing"]]
        keys = refusing(read_keys, files)
        changes = command_line.config
    prefix = workflow.modifier.path_modifier.replace_prefix("")
    invocation = refusing(Invocation, keys, changes, Path(prefix))


wildcard_constraints:
    # Where this workflow is a module twice, each copy's rules match only its own work folders.
    work="|".join(invocation.work_names) if invocation else "[0-9a-f]+",
    job="[0-9]+",


def final_report(wildcards):
    if not invocation:
        return []
    asked = workflow.dag_settings
    forced = asked.forceall or asked.forcerun or asked.forcetargets
    # There are no execution settings if Snakemake only describes the workflow, as with --dag.
    execution = workflow.execution_settings
    runs_here = execution and not workflow.non_local_exec_or_dryrun
    batch_jobs = 0 if runs_here else workflow.resource_settings.nodes or 0
    work = refusing(
        invocation.work,
        batch_jobs,
        execution.retries if execution else 0,
        bool(forced),
        bool(execution),
        not execution or workflow.dryrun,
    )
    return local(f"{work}/report.html")


def plan(wildcards):
    return Plan(ROOT / wildcards.work)


def job(wildcards):
    return plan(wildcards).job(int(wildcards.job))


def job_cores(wildcards):
    if plan(wildcards).settings.workers != "local":
        return 1
    return job(wildcards).cores or workflow.resource_settings.cores or 1


def job_megabytes(wildcards, attempt):
    return job(wildcards).megabytes(
        attempt, 1e9 * plan(wildcards).settings.job_gigabytes
    )


def job_minutes(wildcards, attempt):
    return job(wildcards).minutes(attempt, 60 * plan(wildcards).settings.walltime)


def all_jobs(wildcards):
    return [
        local(f"{ROOT}/{wildcards.work}/job-{n}.done")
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
