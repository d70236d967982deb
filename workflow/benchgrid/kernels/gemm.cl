// A work group computes a TILE × TILE block of C, and each of its 16 × 16 items a part of PART × PART.
#define PART (TILE / 16)
#define DEPTH 16
#define AT(row, column) (offset + (row) * row_stride + (column) * column_stride)

KERNEL void gemm(i64 size, i64 offset, i64 row_stride, i64 column_stride,
                 GLOBAL const real *a, GLOBAL const real *b, GLOBAL real *c) {
    SHARED real a_tile[DEPTH][TILE + 1];  // transposed; the extra column spreads its writes over the banks
    SHARED real b_tile[DEPTH][TILE];
    const i64 tiles = (size + TILE - 1) / TILE;
    const i64 top = GROUP_ID / tiles * TILE, left = GROUP_ID % tiles * TILE;
    const int down = LOCAL_ID / 16, across = LOCAL_ID % 16;
    real sums[PART][PART];
    for (int i = 0; i < PART; i++)
        for (int j = 0; j < PART; j++) sums[i][j] = 0;

    for (i64 start = 0; start < size; start += DEPTH) {
#pragma unroll
        for (int part = 0; part < PART; part++) {
            const i64 row = top + down + 16 * part, column = left + across + 16 * part;
            a_tile[across][down + 16 * part] = row < size && start + across < size ? a[AT(row, start + across)] : 0;
            b_tile[down][across + 16 * part] = column < size && start + down < size ? b[AT(start + down, column)] : 0;
        }
        SYNC();
        for (int k = 0; k < DEPTH; k++) {
#pragma unroll
            for (int i = 0; i < PART; i++) {
#pragma unroll
                for (int j = 0; j < PART; j++) sums[i][j] += a_tile[k][down + 16 * i] * b_tile[k][across + 16 * j];
            }
        }
        SYNC();
    }
#pragma unroll
    for (int i = 0; i < PART; i++) {
#pragma unroll
        for (int j = 0; j < PART; j++) {
            const i64 row = top + down + 16 * i, column = left + across + 16 * j;
            if (row < size && column < size) c[AT(row, column)] = sums[i][j];
        }
    }
}
