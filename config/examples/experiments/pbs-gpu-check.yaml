# Does a job on the GPU queue get a working GPU, and how near its data sheet is it?
#   snakemake --configfile config/examples/experiments/pbs-gpu-check.yaml
# That measures this machine. Add --profile profiles/pbs for the queue, once its names below are yours.
# Each run records the device and driver; a back end with no device is skipped, and says why.
machines:
  local: {}
  gpu-node:
    scheduler: pbs
    queue: gpu@server
    account: my-project
    group: my-project
    cpus: 1
    gpus: 1
    memory: 12GB
    walltime: 1:00:00
    peak: {flops: {fp32: 14 TFLOP/s, fp64: 7 TFLOP/s}, bandwidth: 900 GB/s}  # Tesla V100, PCIe
precisions: [fp32, fp64]
kernels:
  peak:
    use: peak
    params: {backend: [cuda, opencl]}
  triad:
    use: triad
    params: {backend: [cuda, opencl]}
  peer-access:
    use: transfer
    params: {backend: cuda, path: peer}
  device-query:  # from NVIDIA's CUDA samples
    run: |
      command -v deviceQuery > /dev/null || { echo "skipped: deviceQuery is not on PATH" >&2; exit 77; }
      deviceQuery
    parsers: [devicequery]
    repeats: 1
