// A counting sort by cell, forces from the 27 cells around each particle, and symplectic Euler.
// Every kernel takes its number of items, the cube's side in cells, and the length of a row of a state.
#define ITEM i64 items, i64 side, i64 stride
#define TAKE(name) const i64 name = GLOBAL_ID; if (name >= items) return
// Rounding can leave a position on the far face.
#define CELL(position) max(0, min((int)(position), (int)side - 1))
#define WRAPPED(cell) ((cell) < 0 ? (cell) + (int)side : (cell) < side ? (cell) : (cell) - (int)side)
#define IMAGE(cell) ((cell) < 0 ? (real)side : (cell) < side ? (real)0 : -(real)side)
#define ADD_UP(sum, parts, first, last) _Pragma("unroll 16") for (int at = first; at < (int)(last); at++) sum += parts[at];

KERNEL void count(ITEM, GLOBAL const real *state, GLOBAL int *cells, GLOBAL int *ranks, GLOBAL int *counts) {
    TAKE(i);
    const int cell = (CELL(state[2 * stride + i]) * side + CELL(state[stride + i])) * side + CELL(state[i]);
    cells[i] = cell;
    ranks[i] = INCREMENT(counts + cell);
}

KERNEL void totals(ITEM, GLOBAL const int *parts, GLOBAL int *sums) {
    TAKE(i);
    int sum = 0;
    ADD_UP(sum, parts, i * side, (i + 1) * side)
    sums[i] = sum;
}

// Each cell adds up for itself. An item for each line of cells would add less, but leave most of a GPU idle.
KERNEL void find_starts(ITEM, GLOBAL const int *counts, GLOBAL const int *lines, GLOBAL const int *planes,
                        GLOBAL int *starts) {
    TAKE(cell);
    const int line = (int)cell / (int)side, plane = line / (int)side;
    int start = 0;
    ADD_UP(start, planes, 0, plane)
    ADD_UP(start, lines, plane * side, line)
    ADD_UP(start, counts, line * side, cell + 1)
    starts[cell + 1] = start;
}

// States are moved as integers: a particle's number would be a subnormal real, which a GPU may flush to zero.
KERNEL void scatter(ITEM, GLOBAL const BITS *state, GLOBAL BITS *ordered, GLOBAL const int *cells,
                    GLOBAL const int *ranks, GLOBAL const int *starts, GLOBAL int *counts) {
    TAKE(i);
    const int cell = cells[i], rank = ranks[i];
    const i64 place = starts[cell] + rank;
    BITS own[7];  // All loads come before any store, since the compiler would not overlap them itself.
#pragma unroll
    for (int row = 0; row < 7; row++) own[row] = state[row * stride + i];
#pragma unroll
    for (int row = 0; row < 7; row++) ordered[row * stride + place] = own[row];
    if (rank == 0) counts[cell] = 0;
}

#define ADD_RUN(own_x, begin, end)                                                             \
    for (int j = starts[line + (begin)], stop = starts[line + (end)]; j < stop; j++) {         \
        const real dx = (own_x) - xs[j], dy = own_y - ys[j], dz = own_z - zs[j];               \
        const real overlap = 1 - dx * dx - dy * dy - dz * dz;                                  \
        const real weight = overlap > 0 ? overlap * overlap : 0;                               \
        fx += weight * dx, fy += weight * dy, fz += weight * dz;                               \
    }

KERNEL void force(ITEM, GLOBAL const real *xs, GLOBAL real *forces, GLOBAL const int *starts) {
    TAKE(i);
    GLOBAL const real *ys = xs + stride, *zs = ys + stride;
    const real x = xs[i], y = ys[i], z = zs[i];
    const int cx = CELL(x), cy = CELL(y), cz = CELL(z);
    const int low = max(cx - 1, 0), high = min(cx + 2, (int)side), beyond = cx > 0 ? (int)side : -1;
    real fx = 0, fy = 0, fz = 0;
    for (int nz = cz - 1; nz <= cz + 1; nz++) {
        for (int ny = cy - 1; ny <= cy + 1; ny++) {
            const int line = (WRAPPED(nz) * (int)side + WRAPPED(ny)) * (int)side;
            const real own_y = y + IMAGE(ny), own_z = z + IMAGE(nz);
            ADD_RUN(x, low, high)
            if (high - low < 3) ADD_RUN(x + IMAGE(beyond), WRAPPED(beyond), WRAPPED(beyond) + 1)
        }
    }
    forces[i] = fx * (real)STIFFNESS;
    forces[stride + i] = fy * (real)STIFFNESS;
    forces[2 * stride + i] = fz * (real)STIFFNESS;
}

KERNEL void integrate(ITEM, GLOBAL const real *ordered, GLOBAL const real *forces, GLOBAL real *state) {
    TAKE(i);
    const real length = side;
    for (i64 at = i; at < 3 * stride; at += stride) {
        const real velocity = ordered[3 * stride + at] + forces[at] * (real)TIME_STEP;
        const real moved = ordered[at] + velocity * (real)TIME_STEP;
        state[3 * stride + at] = velocity;
        state[at] = moved < 0 ? moved + length : moved < length ? moved : moved - length;
    }
    ((GLOBAL BITS *)state)[6 * stride + i] = ((GLOBAL const BITS *)ordered)[6 * stride + i];
}
