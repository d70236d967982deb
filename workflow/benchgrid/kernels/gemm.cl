// A work group computes a TILE × TILE block of C, and each of its 16 × 16 items a part of PART × PART.
// An item's rows and columns come in packs, so that it reads each pack from shared memory at once.
#define PART (TILE / 16)
#define PLACE(item, i) (((i) / PACK * 16 + (item)) * PACK + (i) % PACK)
#define LOADS (TILE * DEPTH / GROUP)
#define AT(row, column) (offset + (row) * row_stride + (column) * column_stride)

KERNEL void gemm(i64 size, i64 offset, i64 row_stride, i64 column_stride,
                 GLOBAL const real *a, GLOBAL const real *b, GLOBAL real *c) {
    SHARED pack a_tile[DEPTH][TILE / PACK + 1];  // transposed; the extra pack spreads its writes over the banks
    SHARED pack b_tile[DEPTH][TILE / PACK];
    const int order = size, tiles = (order + TILE - 1) / TILE;
    const int top = (int)GROUP_ID / tiles * TILE, left = (int)GROUP_ID % tiles * TILE;
    const int down = LOCAL_ID / 16, across = LOCAL_ID % 16;
    const int a_row = LOCAL_ID / DEPTH, a_k = LOCAL_ID % DEPTH, b_k = LOCAL_ID / TILE, b_column = LOCAL_ID % TILE;
    a += AT(top + a_row, a_k);
    b += AT(b_k, left + b_column);
    real sums[PART][PART], a_next[LOADS], b_next[LOADS];
#pragma unroll
    for (int i = 0; i < PART * PART; i++) sums[i / PART][i % PART] = 0;

    // Each turn multiplies the tiles that the turn before it loaded, while its own loads are under way.
    for (int start = 0; start < order + DEPTH; start += DEPTH) {
#pragma unroll
        for (int load = 0; load < LOADS; load++) {
            const int row = load * (GROUP / DEPTH), k = load * (GROUP / TILE);
            a_next[load] = top + a_row + row < order && start + a_k < order ? a[row * row_stride] : 0;
            b_next[load] = left + b_column < order && start + b_k + k < order ? b[k * row_stride] : 0;
        }
        a += DEPTH * column_stride;
        b += DEPTH * row_stride;
        if (start > 0) {
#pragma unroll
            for (int k = 0; k < DEPTH; k++) {
                pack as[PART / PACK], bs[PART / PACK];
#pragma unroll
                for (int i = 0; i < PART / PACK; i++) as[i] = a_tile[k][16 * i + down], bs[i] = b_tile[k][16 * i + across];
#pragma unroll
                for (int i = 0; i < PART; i++) {
#pragma unroll
                    for (int j = 0; j < PART; j++) sums[i][j] += as[i / PACK].at[i % PACK] * bs[j / PACK].at[j % PACK];
                }
            }
        }
        SYNC();
#pragma unroll
        for (int load = 0; load < LOADS; load++) {
            const int row = a_row + load * (GROUP / DEPTH), k = b_k + load * (GROUP / TILE);
            a_tile[a_k][row / PACK].at[row % PACK] = a_next[load];
            b_tile[k][b_column / PACK].at[b_column % PACK] = b_next[load];
        }
        SYNC();
    }
#pragma unroll
    for (int i = 0; i < PART; i++) {
#pragma unroll
        for (int j = 0; j < PART; j++) {
            const int row = top + PLACE(down, i), column = left + PLACE(across, j);
            if (row < order && column < order) c[AT(row, column)] = sums[i][j];
        }
    }
}
