precisions: [fp32, fp64]
kernels:
  stream:
    build: cc -O3 -march=native -fopenmp -DREAL={ctype} src/triad.c -o triad
    run: ./triad {size}
    params: {size: [1e5, 1e6, 1e7], threads: [1, 2]}
    metrics:
      rate: {pattern: 'rate: (\S+)', unit: GB/s}
      mean: {pattern: 'mean: (\S+)', expect: 7}
