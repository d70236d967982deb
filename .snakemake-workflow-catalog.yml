usage:
  mandatory-flags:
    desc: Install the benchgrid package first, with `pip install .` in a clone. For a cluster, add `--profile profiles/slurm` or `--profile profiles/pbs`.
  software-stack-deployment:
    conda: false
    apptainer: false
    apptainer+conda: false
  report: false
