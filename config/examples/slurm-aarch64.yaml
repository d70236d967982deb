# aarch64 nodes behind an x86_64 submit host:
#   snakemake --profile profiles/slurm --configfile config/examples/slurm-aarch64.yaml
machines:
  oasis:
    scheduler: slurm
    partition: oasis
    arch: aarch64
    # An aarch64 Python 3.11 or newer with the packages of envs/kernels.txt.
    # With `container: envs/kernels.def` it needs none, and the image is built on the node.
    setup: export PATH=$HOME/aarch64/bin:$PATH

max_age: 1d

kernels:
  spmv:
    use: spmv
    params: {size: 32580, threads: [1, 2]} # or matrix: matrices/vt2010.mtx
    numa: 0
    counters: [basic, branch, tlb, cache]
