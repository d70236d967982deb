/* a = b + 3c over SIZE elements of type REAL, with OpenMP. Prints the best rate of ten passes. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    long size = argc > 1 ? (long)atof(argv[1]) : 0;
    REAL *a = malloc(size * sizeof *a), *b = malloc(size * sizeof *b), *c = malloc(size * sizeof *c);
    if (size < 1 || !a || !b || !c) return fputs("usage: triad SIZE\n", stderr), 2;
#pragma omp parallel for
    for (long i = 0; i < size; i++) a[i] = 0, b[i] = 1, c[i] = 2;
    double best = 1e30, sum = 0;
    for (int pass = 0; pass < 10; pass++) {
        double start = omp_get_wtime();
#pragma omp parallel for
        for (long i = 0; i < size; i++) a[i] = b[i] + 3 * c[i];
        double took = omp_get_wtime() - start;
        if (took < best) best = took;
    }
    for (long i = 0; i < size; i++) sum += a[i];
    printf("rate: %.3f GB/s\nmean: %.6f\n", 3.0 * size * sizeof *a / best / 1e9, sum / size);
}
