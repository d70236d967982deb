# A batch's outputs only mark that a step is done. Runs go to the store, which Snakemake must not know:
# it deletes a job's outputs before the job and after a failure.
BATCH = f"{STATE}/batches/{{machine}}/{{batch}}"


# The plan waits for this, if the user's own rules make files that cells read.
checkpoint inputs:
    input:
        driver.stamp("inputs"),
        lambda wildcards: map(local, driver.made_inputs(wildcards)),
    output:
        touch(f"{STATE}/inputs"),
    log:
        f"{STATE}/logs/inputs.log",
    localrule: True
    container:
        no_container
    shell:
        "printf '%s\\n' {input:q} >{log:q}"


rule image:
    input:
        driver.frozen,
    output:
        touch(f"{BATCH}/images"),
    log:
        f"{BATCH}/image.log",
    retries: 0
    localrule: True
    container:
        no_container
    params:
        command=driver.on_a_batch("image"),
    message:
        "Building images for {wildcards.machine}"
    shell:
        "exec {params.command:q} {log:q}"


rule measure:
    input:
        driver.frozen,
    output:
        touch(f"{BATCH}/measured"),
    log:
        f"{BATCH}/measure.log",
    retries: 0
    localrule: True
    container:
        no_container
    # It takes every core, or with --jobs every slot, so that no other job runs while a cell is timed.
    threads: 1_000_000
    resources:
        _nodes=invocation.all_job_slots,
    params:
        command=driver.on_a_batch("measure"),
    message:
        "Measuring {wildcards.machine}"
    shell:
        "exec {params.command:q} {log:q}"


# benchgrid's executor runs this stage itself, so that one process follows all the jobs.
rule submit:
    input:
        driver.frozen,
        driver.images,
    output:
        touch(f"{BATCH}/submitted"),
    log:
        f"{BATCH}/submit.log",
    retries: 0
    container:
        no_container
    resources:
        benchgrid_until=driver.wait_until,
    params:
        command=driver.on_a_batch("measure"),
    message:
        "Submitting a batch to {wildcards.machine}"
    shell:
        "exec {params.command:q} {log:q}"


# Cells that look regressed are measured again, in batches of their own, if verdicts are asked for.
rule confirm:
    input:
        driver.measured,
    output:
        touch(f"{STATE}/confirming/done"),
    log:
        f"{STATE}/logs/confirm.log",
    retries: 0
    container:
        no_container
    threads: 1_000_000
    resources:
        _nodes=invocation.all_job_slots,
        benchgrid_until=driver.wait_until,
    params:
        command=driver.on_a_batch("confirm"),
    message:
        "Confirming what looks regressed"
    shell:
        "exec {params.command:q} {log:q}"
