// Sums a vector of REAL.
#include <benchmark/benchmark.h>

#include <numeric>
#include <vector>

static void sum(benchmark::State& state) {
    std::vector<REAL> values(state.range(0), 1);
    for (auto _ : state) benchmark::DoNotOptimize(std::accumulate(values.begin(), values.end(), REAL{0}));
    state.SetBytesProcessed(state.iterations() * values.size() * sizeof(REAL));
}
BENCHMARK(sum)->Arg(1 << 10)->Arg(1 << 20)->MinTime(0.1);
BENCHMARK_MAIN();
