machines:
  cluster: {scheduler: pbs}
repeats: 2
kernels:
  fine:
    run: sh rate.sh {ctype}
    outputs: out.txt
    counters: [[page-faults]]
    metrics: {rate: {pattern: 'rate: (\S+)', unit: GB/s}}
  fails: {run: exit 3}
  wide: {run: "true", params: {threads: 999}}
  cut: {run: mkdir once || sleep 600}
