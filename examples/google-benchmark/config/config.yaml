kernels:
  sum:
    build: c++ {flags} -DREAL={ctype} src/sum.cc -lbenchmark -o sum
    run: ./sum --benchmark_out=sum.json >/dev/null 2>&1
    params: {flags: [[-O2], [-O3, -march=native, -ffast-math]]}
    outputs: sum.json
    parsers: google-benchmark
