// Loads take turns with the additions, so b is read in packs. Zeros fill the last.
KERNEL void sums(i64 packs, GLOBAL const wide *a, GLOBAL const pack *b, GLOBAL wide *out) {
    const i64 first = GROUP_ID * GROUP_SIZE * CHAINS + LOCAL_ID;
    wide running[CHAINS];
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) running[chain] = a[first + chain * GROUP_SIZE];
#pragma unroll 16
    for (i64 j = 0; j < packs; j++) {
        const pack terms = b[j];
#pragma unroll
        for (int k = 0; k < PACK * CHAINS; k++) running[k % CHAINS] += terms.at[k / CHAINS];
    }
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) out[first + chain * GROUP_SIZE] = running[chain];
}
