rule summary:
    input:
        rules.confirm.output,
        driver.planned,
    output:
        [report(f"results/{name}.csv", category="Tables") for name in SUMMARY_TABLES],
        parsed=f"{STATE}/results.pickle",
    log:
        f"{STATE}/logs/summary.log",
    localrule: True
    container:
        no_container
    params:
        command=driver.on_the_results("summary"),
    message:
        "Parsing runs into the summary"
    shell:
        "exec {params.command:q} {log:q}"


rule analysis:
    input:
        rules.summary.output,
        driver.judged,
    output:
        [report(f"results/{name}.csv", category="Tables") for name in ANALYSIS_TABLES],
        judged=f"{STATE}/findings.pickle",
        tables=f"{STATE}/tables.pickle",
        verdict=f"{STATE}/verdict.pickle",
    log:
        f"{STATE}/logs/analysis.log",
    localrule: True
    container:
        no_container
    params:
        command=driver.on_the_results("analysis"),
    message:
        "Judging the newest runs against their history"
    shell:
        "exec {params.command:q} {log:q}"


rule plots:
    input:
        rules.analysis.output.tables,
        driver.stamp("plots"),
    output:
        # It says which plots are still current, so Snakemake must not delete it first.
        index=update("results/plots/index.json"),
        gallery=report(directory(f"{STATE}/plots"), patterns=["{name}.png"], category="Plots"),
    log:
        f"{STATE}/logs/plots.log",
    localrule: True
    container:
        no_container
    params:
        command=driver.on_the_results("plots"),
    message:
        "Drawing plots"
    shell:
        "exec {params.command:q} {log:q}"


rule report:
    input:
        rules.analysis.output.judged,
        rules.analysis.output.tables,
        rules.plots.output.gallery,
        driver.stamp("report"),
    output:
        "results/report.html",
        "results/junit.xml",
    log:
        f"{STATE}/logs/report.log",
    localrule: True
    container:
        no_container
    params:
        command=driver.on_the_results("report"),
    message:
        "Writing the report"
    shell:
        "exec {params.command:q} {log:q}"


rule check:
    input:
        rules.analysis.output.verdict,
        rules.report.output,
        driver.stamp("check"),
    output:
        touch(f"{STATE}/passed"),
    log:
        f"{STATE}/logs/check.log",
    retries: 0
    localrule: True
    container:
        no_container
    params:
        command=driver.on_the_results("check"),
    message:
        "Checking that every cell is ok and none has regressed"
    shell:
        "exec {params.command:q} {log:q}"


# It reads every stored run, so it is made only on request.
rule history:
    input:
        rules.summary.output,
        driver.stamp("history"),
    output:
        "results/history.csv",
    log:
        f"{STATE}/logs/history.log",
    localrule: True
    container:
        no_container
    params:
        command=driver.on_the_results("history"),
    message:
        "Listing every stored run"
    shell:
        "exec {params.command:q} {log:q}"
