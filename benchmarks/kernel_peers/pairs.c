// The pairs kernel in C. Usage: pairs SIZE ITERATIONS. Prints FLOP/s.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 512 / sizeof(REAL) };

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const long size = atol(argv[1]), iterations = atol(argv[2]);
    REAL *a = calloc(size + BLOCK, sizeof *a), *b = calloc(size, sizeof *b), *out = calloc(size + BLOCK, sizeof *out);
    for (long i = 0; i < size; i++) a[i] = 1 + drand48(), b[i] = drand48() - 0.5;

    double start = 0;
    for (long iteration = -1; iteration < iterations; iteration++) {
        if (iteration == 0) start = omp_get_wtime();
#pragma omp parallel for schedule(static)
        for (long first = 0; first < size; first += BLOCK) {
            REAL sums[BLOCK];
            for (int i = 0; i < BLOCK; i++) sums[i] = a[first + i];
            for (long j = 0; j < size; j++) {
#pragma GCC unroll 16
                for (int i = 0; i < BLOCK; i++) sums[i] += b[j];
            }
            for (int i = 0; i < BLOCK; i++) out[first + i] = sums[i];
        }
    }
    const double seconds = omp_get_wtime() - start;

    REAL last = a[size - 1];
    for (long j = 0; j < size; j++) last += b[j];
    printf("%g\n", (double)size * size * iterations / seconds);
    return out[size - 1] != last;
}
