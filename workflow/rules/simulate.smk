rule simulate:
    """Make one share of the missing runs, on Dask workers."""
    output:
        # The step writes this mark last. With `touch()` Snakemake would, also for a job that was killed.
        local(f"{WORK}/job-{{job}}.done"),
    log:
        local(f"{WORK}/job-{{job}}.log"),
    priority: 1
    localrule: bool(invocation) and invocation.settings.workers != "local"
    conda:
        "../../envs/environment.yaml"
    threads: job_cores
    resources:
        mem_mb=job_megabytes,
        runtime=job_minutes,
    params:
        step=step,
    shell:
        "{params.step} simulate --parent $PPID --log {log} --job {wildcards.job} --cores {threads} --megabytes {resources.mem_mb}"
