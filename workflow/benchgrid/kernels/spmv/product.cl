// TEAM neighbouring work items share a row, so that a GPU reads its entries together.
#define PARTS (COMPLEX ? 2 : 1)

KERNEL void spmv(i64 rows, GLOBAL const INDEX *starts, GLOBAL const INDEX *columns,
                 GLOBAL const real *values, GLOBAL const real *x, GLOBAL real *y) {
    const i64 row = GLOBAL_ID / TEAM;
    const int member = LOCAL_ID % TEAM;
    real re = 0, im = 0;
    if (row < rows) {
        const i64 stop = starts[row + 1];
        for (i64 entry = (i64)starts[row] + member; entry < stop; entry += TEAM) {
            const i64 column = columns[entry];
            re += values[PARTS * entry] * x[PARTS * column];
#if COMPLEX
            re -= values[2 * entry + 1] * x[2 * column + 1];
            im += values[2 * entry] * x[2 * column + 1] + values[2 * entry + 1] * x[2 * column];
#endif
        }
    }
#if TEAM > 1
    SHARED real sums[PARTS][GROUP];
    sums[0][LOCAL_ID] = re;
    if (COMPLEX) sums[PARTS - 1][LOCAL_ID] = im;
    SYNC();
    for (int other = 1; member == 0 && other < TEAM; other++) {
        re += sums[0][LOCAL_ID + other];
        if (COMPLEX) im += sums[PARTS - 1][LOCAL_ID + other];
    }
#endif
    if (member == 0 && row < rows) {
        y[PARTS * row] = re;
        if (COMPLEX) y[2 * row + 1] = im;
    }
}
