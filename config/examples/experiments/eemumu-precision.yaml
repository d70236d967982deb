# What do single precision and wider vectors gain for a matrix element, and is the answer still right?
#   snakemake --configfile config/examples/experiments/eemumu-precision.yaml
# Instruction sets and devices that this machine lacks are skipped.
machines:
  local: {}
precisions: [fp32, fp64]
kernels:
  eemumu:
    use: eemumu
    params: {simd: [none, sse4, avx2, 512y, 512z, neon], threads: 1, size: 16384}
    counters: [[task-clock, cycles, instructions]]
  eemumu-gpu:
    use: eemumu
    params: {backend: cuda, size: 524288}
