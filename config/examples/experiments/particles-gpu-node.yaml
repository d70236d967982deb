# Where does a particle step spend its time, and what can the node's links and adders do?
#   snakemake --configfile config/examples/experiments/particles-gpu-node.yaml
# Cells that need a GPU, or several, are skipped on a machine without them.
machines:
  local: {}
precisions: [fp32, fp64]
kernels:
  particles:
    use: particles
    params: {backend: [cpu, cuda], size: [1e5, 1e6]}
    exclude: [{backend: cpu, size: 1e6}]
  copies:
    use: transfer
    params: {backend: cuda, path: [pageable, pinned, peer], size: 5e6}
  pipe:
    use: transfer
    params: {path: pipe, size: 1e7}
  pairs-one-thread:
    use: pairs
    params: {threads: 1, size: 1e5}
  pairs-all-threads:
    use: pairs
    params: {size: 1e5}
  pairs-gpus:
    use: pairs
    params: {backend: cuda, devices: [1, 5], size: 5e6}
