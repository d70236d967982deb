# A GPU queue on a PBS server of its own:
#   snakemake --profile profiles/pbs --configfile config/examples/pbs-gpu.yaml
machines:
  n060:
    scheduler: pbs
    queue: dljun@n060
    account: deeplearning
    group: deeplearning
    cpus: 1
    gpus: 1
    memory: 12GB
    walltime: 100:00:00
    exclusive: false # the node's other GPUs serve other people
    peak: {flops: {fp32: 14 TFLOP/s, fp64: 7 TFLOP/s}, bandwidth: 900 GB/s}

max_age: 1d

kernels:
  devices:
    run: /usr/local/cuda-10.0/samples/bin/x86_64/linux/release/deviceQuery
    parsers: devicequery
    repeats: 1
  triad: {use: triad, params: {backend: cuda}}
  gemm: {use: gemm, params: {backend: cuda}}
