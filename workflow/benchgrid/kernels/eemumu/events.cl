// Events lie in pages of PAGE, and a page holds each of the 16 components in turn.
#define MOMENTUM(component) page[(component) * PAGE]
#define RESULT out[event]

KERNEL void amplitudes(i64 size, GLOBAL const real *momenta, GLOBAL real *out) {
    const i64 event = GLOBAL_ID;
    if (event >= size) return;
    GLOBAL const real *page = momenta + event / PAGE * 16 * PAGE + event % PAGE;
    AMPLITUDE
}
