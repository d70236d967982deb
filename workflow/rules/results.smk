rule summary:
    input:
        driver.batches,
    output:
        "results/summary.csv",
        "results/machines.csv",
    log:
        ".snakemake/benchgrid/logs/summary.log",
    localrule: True
    message:
        "Parsing runs into the summary"
    run:
        driver.make("summary", log)


rule changes:
    input:
        rules.summary.output,
    output:
        "results/changes.csv",
        "results/precision.csv",
        "results/roofline.csv",
    log:
        ".snakemake/benchgrid/logs/changes.log",
    localrule: True
    message:
        "Judging the newest runs against their history"
    run:
        driver.make("changes", log)


rule plots:
    input:
        rules.changes.output,
    output:
        # It says which plots are still current, so Snakemake must not delete it first.
        update("results/plots/index.json"),
    log:
        ".snakemake/benchgrid/logs/plots.log",
    localrule: True
    message:
        "Drawing plots"
    run:
        driver.make("plots", log)


rule report:
    input:
        rules.plots.output,
    output:
        "results/report.html",
        "results/junit.xml",
    log:
        ".snakemake/benchgrid/logs/report.log",
    localrule: True
    message:
        "Writing the report"
    run:
        driver.make("report", log)


rule check:
    input:
        rules.report.output,
    output:
        touch(".snakemake/benchgrid/passed"),
    log:
        ".snakemake/benchgrid/logs/check.log",
    localrule: True
    message:
        "Checking that every cell is ok and none has regressed"
    run:
        driver.make("check", log)
