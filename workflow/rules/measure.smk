# The outputs only mark that a step is done. Runs go to the store, which Snakemake must not know:
# it deletes a job's outputs before the job and after a failure.


rule freeze:
    output:
        touch(f"{BATCH}/frozen"),
    log:
        f"{BATCH}/freeze.log",
    localrule: True
    message:
        "Freezing a batch for {wildcards.machine}"
    run:
        driver.freeze(wildcards.batch, log)


rule image:
    input:
        rules.freeze.output,
    output:
        touch(f"{BATCH}/images"),
    log:
        f"{BATCH}/image.log",
    localrule: True
    message:
        "Building images for {wildcards.machine}"
    run:
        driver.build_images(wildcards.batch, log)


rule measure:
    input:
        rules.freeze.output,
    output:
        touch(f"{BATCH}/measured"),
    log:
        f"{BATCH}/measure.log",
    localrule: True
    resources:
        this_node=1,
    message:
        "Measuring {wildcards.machine}"
    run:
        driver.measure(wildcards.batch, log)


# The executor submits the batch's own script in place of this body.
rule submit:
    input:
        rules.freeze.output,
        driver.images,
    output:
        touch(f"{BATCH}/submitted"),
    log:
        f"{BATCH}/submit.log",
    resources:
        # The Slurm plugin takes these two only as resources; -1 leaves the CPUs to the batch's request.
        tasks=driver.ranks,
        cpus_per_task=-1,
    message:
        "Submitting a batch to {wildcards.machine}"
    run:
        raise WorkflowError("use --profile profiles/slurm or profiles/pbs")
