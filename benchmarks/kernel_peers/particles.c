// The particles kernel's sort, force and integrate in C. Usage: particles SIZE STEPS. Prints particle steps/s.
#include <tgmath.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int size, side;
static REAL *state[7], *ordered[7], *forces[3];
static int *cells, *ranks, *starts;

static int cell_of(REAL position) { return position < side ? (int)position : side - 1; }
static int wrapped(int cell) { return cell < 0 ? cell + side : cell < side ? cell : cell - side; }
static REAL image(int cell) { return cell < 0 ? side : cell < side ? 0 : -side; }

static void sort(void) {
    const int count = side * side * side, alone = omp_get_max_threads() == 1;
    memset(starts, 0, (count + 1) * sizeof *starts);
#pragma omp parallel for schedule(static)
    for (int i = 0; i < size; i++) {
        cells[i] = (cell_of(state[2][i]) * side + cell_of(state[1][i])) * side + cell_of(state[0][i]);
        int *tally = starts + cells[i] + 1;
        ranks[i] = alone ? (*tally)++ : __atomic_fetch_add(tally, 1, __ATOMIC_RELAXED);
    }
    for (int cell = 0; cell < count; cell++) starts[cell + 1] += starts[cell];
#pragma omp parallel for schedule(static)
    for (int i = 0; i < size; i++)
        for (int row = 0; row < 7; row++) ordered[row][starts[cells[i]] + ranks[i]] = state[row][i];
}

static inline void add_run(REAL x, REAL y, REAL z, int begin, int end, REAL sums[3]) {
    const REAL *xs = ordered[0], *ys = ordered[1], *zs = ordered[2];
    REAL fx = 0, fy = 0, fz = 0;
    for (int j = begin; j < end; j++) {
        const REAL dx = x - xs[j], dy = y - ys[j], dz = z - zs[j];
        const REAL overlap = 1 - dx * dx - dy * dy - dz * dz;
        const REAL inside = (overlap + fabs(overlap)) / 2, weight = inside * inside;
        fx += weight * dx, fy += weight * dy, fz += weight * dz;
    }
    sums[0] += fx, sums[1] += fy, sums[2] += fz;
}

static void force(void) {
#pragma omp parallel for schedule(static)
    for (int i = 0; i < size; i++) {
        const REAL x = ordered[0][i], y = ordered[1][i], z = ordered[2][i];
        const int cx = cell_of(x), cy = cell_of(y), cz = cell_of(z);
        const int low = cx > 0 ? cx - 1 : 0, high = cx + 1 < side ? cx + 2 : side, beyond = cx > 0 ? side : -1;
        REAL sums[3] = {0};
        for (int nz = cz - 1; nz <= cz + 1; nz++)
            for (int ny = cy - 1; ny <= cy + 1; ny++) {
                const int *line = starts + (wrapped(nz) * side + wrapped(ny)) * side, *far = line + wrapped(beyond);
                add_run(x, y + image(ny), z + image(nz), line[low], line[high], sums);
                if (high - low < 3) add_run(x + image(beyond), y + image(ny), z + image(nz), far[0], far[1], sums);
            }
        for (int axis = 0; axis < 3; axis++) forces[axis][i] = 10 * sums[axis];
    }
}

static void integrate(void) {
    const REAL step = 0.01, length = side;
#pragma omp parallel
    for (int axis = 0; axis < 3; axis++) {
#pragma omp for simd schedule(static) nowait
        for (int i = 0; i < size; i++) {
            const REAL velocity = ordered[3 + axis][i] + step * forces[axis][i];
            const REAL moved = ordered[axis][i] + step * velocity;
            state[3 + axis][i] = velocity;
            state[axis][i] = moved + (moved < 0 ? length : moved < length ? 0 : -length);
        }
    }
    memcpy(state[6], ordered[6], size * sizeof(REAL));
}

static double momentum(void) {
    double sum = 0;
    for (int i = 0; i < size; i++) sum += state[3][i];
    return sum;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const int steps = atoi(argv[2]);
    size = atoi(argv[1]), side = fmax(3, round(cbrt(size / 4.0)));
    cells = calloc(size, sizeof(int)), ranks = calloc(size, sizeof(int));
    starts = calloc(side * side * side + 1, sizeof(int));
    for (int row = 0; row < 7; row++) {
        state[row] = calloc(size, sizeof(REAL)), ordered[row] = calloc(size, sizeof(REAL));
        if (row < 3) forces[row] = calloc(size, sizeof(REAL));
        for (int i = 0; i < size; i++) state[row][i] = row < 3 ? side * drand48() : 2 * drand48() - 1;
    }
    const double before = momentum();
    double start = 0;
    for (int step = -2; step < steps; step++) {
        if (step == 0) start = omp_get_wtime();
        sort(), force(), integrate();
    }
    printf("%g\n", (double)size * steps / (omp_get_wtime() - start));
    return !(fabs(momentum() - before) < 1e-4 * size);
}
