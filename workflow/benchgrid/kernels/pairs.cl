KERNEL void sums(i64 size, GLOBAL const wide *a, GLOBAL const real *b, GLOBAL wide *out) {
    const i64 first = GROUP_ID * GROUP_SIZE * CHAINS + LOCAL_ID;
    wide running[CHAINS];
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) running[chain] = a[first + chain * GROUP_SIZE];
#pragma unroll 16
    for (i64 j = 0; j < size; j++) {
        const real term = b[j];
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++) running[chain] += term;
    }
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) out[first + chain * GROUP_SIZE] = running[chain];
}
