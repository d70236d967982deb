machines:
  local: {}
kernels:
  pingpong:
    build: mpicc -O2 src/pingpong.c -o pingpong
    resources: {ranks: 2}
    launcher: mpirun -np {ranks}
    run: ./pingpong 8 1024 65536 1048576
    metrics:
      latency: {pattern: '(?P<size>\d+) bytes: (?P<value>\S+) us', unit: us}
      bandwidth: {formula: size / latency, unit: B/s}
      ranks: {pattern: 'ranks: (\d+)', expect: 2}
