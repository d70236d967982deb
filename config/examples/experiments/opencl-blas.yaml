# How do an OpenCL device and the CPU compare on matrix products, their views, and vector operations?
#   snakemake --configfile config/examples/experiments/opencl-blas.yaml
# A multiply-add is two operations here; ViennaCL's benchmarks count it as one.
machines:
  local: {}
precisions: [fp32, fp64]
kernels:
  gemm:
    use: gemm
    params: {backend: [cpu, opencl], view: full, size: 1024}
  gemm-views:  # parts of matrices of order 1024
    use: gemm
    params: {backend: [cpu, opencl], view: [range, slice], size: 512}
  vector:
    use: vector
    params: {backend: [cpu, opencl], op: [dot, add, axpy, compound], size: 3e6}
