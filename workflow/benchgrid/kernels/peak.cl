KERNEL void chains(GLOBAL const wide *x, GLOBAL wide *out, real m) {
    const i64 first = GROUP_ID * GROUP_SIZE * CHAINS + LOCAL_ID;
    wide running[CHAINS];
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) running[chain] = x[first + chain * GROUP_SIZE];
#pragma unroll 32
    for (int turn = 0; turn < ROUNDS; turn++) {
#pragma unroll
        for (int chain = 0; chain < CHAINS; chain++) running[chain] = running[chain] * m + running[chain];
    }
#pragma unroll
    for (int chain = 0; chain < CHAINS; chain++) out[first + chain * GROUP_SIZE] = running[chain];
}
