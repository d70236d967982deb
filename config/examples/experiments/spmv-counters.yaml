# How fast is PyTorch's CSR product, and what do the counters say of the product alone?
#   snakemake --configfile config/examples/experiments/spmv-counters.yaml
# That measures this machine. Add --profile profiles/slurm for the Arm partition, once its name is yours.
machines:
  local: {}
  arm: {scheduler: slurm, partition: arm, arch: aarch64}
precisions: [fp32, fp64]
kernels:
  spmv:
    use: spmv
    # For a matrix of your own, replace size with matrix: data/vt2010.mtx
    params: {backend: [cpu, torch], size: 32580, iterations: 100}
    # container: pytorch.sif
    # One pass for each group. The upper-case events are Arm's; other CPUs leave them out, with the reason.
    counters:
      - [task-clock, cycles, instructions]
      - [BR_RETIRED, BR_MIS_PRED_RETIRED]
      - [L1I_TLB, ITLB_WALK, L1D_TLB, DTLB_WALK]
      - [L1I_CACHE, L1I_CACHE_REFILL, L1D_CACHE, L1D_CACHE_REFILL]
      - [L2D_TLB, L2D_TLB_REFILL, L2D_CACHE, L2D_CACHE_REFILL, LL_CACHE_RD, LL_CACHE_MISS_RD]
