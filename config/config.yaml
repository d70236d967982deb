# yaml-language-server: $schema=schema.json
# Every key is explained in docs/configuration.md of benchgrid.
machines:
  local: {}                 # snakemake
  slurm: {scheduler: slurm} # snakemake --profile profiles/slurm; add partition, account, walltime
  pbs: {scheduler: pbs}     # snakemake --profile profiles/pbs; add queue, account, walltime

precisions: [fp32, fp64]

# container: envs/kernels.def   # measure inside Apptainer

kernels:
  peak:
    use: peak
    params: {threads: [1, 2]}
  triad:
    use: triad
    params: {threads: [1, 2]}
  gemm:
    use: gemm
    params: {threads: [1, 2]}
  spmv:
    use: spmv
    params: {threads: [1, 2]}
