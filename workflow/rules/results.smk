rule results:
    """Write the three stores, thresholds.csv, report.html and the figures. The outputs are links."""
    input:
        all_jobs,
    output:
        report(
            local(f"{WORK}/report.html"),
            caption="../report/page.rst",
            category="Report",
            labels={"page": "verdicts and figures"},
        ),
        report(
            local(directory(f"{WORK}/figures")),
            patterns=["{figure}.png"],
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{figure}"},
        ),
    log:
        local(f"{WORK}/results.log"),
    retries: 0
    localrule: True
    conda:
        "../../envs/environment.yaml"
    params:
        step=step,
    shell:
        "{params.step} results --parent $PPID --log {log}"
