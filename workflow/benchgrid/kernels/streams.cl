// FORMULA is an expression of x, y, a and b.

KERNEL void elementwise(i64 size, GLOBAL const real *xs, GLOBAL const real *ys, GLOBAL real *out, real a, real b) {
    const i64 first = GROUP_ID * GROUP * PER_ITEM + LOCAL_ID;
    if ((GROUP_ID + 1) * GROUP * PER_ITEM > size) {
        for (i64 i = first; i < size; i += GROUP) {
            const real x = xs[i], y = ys[i];
            out[i] = FORMULA;
        }
        return;
    }
    // All loads come before any store: `out` may be `ys`, so the compiler would not overlap them itself.
    real results[PER_ITEM];
#pragma unroll
    for (int k = 0; k < PER_ITEM; k++) {
        const real x = xs[first + k * GROUP], y = ys[first + k * GROUP];
        results[k] = FORMULA;
    }
#pragma unroll
    for (int k = 0; k < PER_ITEM; k++) out[first + k * GROUP] = results[k];
}

#define STORE_GROUP_SUM(sum, destination)                              \
    SHARED real sums[GROUP];                                           \
    sums[LOCAL_ID] = sum;                                              \
    for (int reach = GROUP / 2; reach > 0; reach /= 2) {               \
        SYNC();                                                        \
        if (LOCAL_ID < reach) sums[LOCAL_ID] += sums[LOCAL_ID + reach]; \
    }                                                                  \
    if (LOCAL_ID == 0) destination = sums[0]

KERNEL void partial_sums(i64 size, i64 groups, GLOBAL const real *xs, GLOBAL const real *ys, GLOBAL real *partial) {
    const real a = 0, b = 0;
    real sum = 0;
#pragma unroll 4
    for (i64 i = GLOBAL_ID; i < size; i += groups * GROUP) {
        const real x = xs[i], y = ys[i];
        sum += FORMULA;
    }
    STORE_GROUP_SUM(sum, partial[GROUP_ID]);
}

KERNEL void total_sum(i64 groups, GLOBAL const real *partial, GLOBAL real *total) {
    real sum = 0;
    for (i64 i = LOCAL_ID; i < groups; i += GROUP) sum += partial[i];
    STORE_GROUP_SUM(sum, total[0]);
}
