// The two rates that bound a miner. Built beside the package's bits.cl, whose loop it times.

#include "../../kernels/bits.cl"

// Each group intersects one bitmap with `others` of them, `rounds` times over.
__kernel void and_popcount(__global const ulong *bitmaps, uint words, uint others, uint rounds,
                           __global uint *totals) {
    BEGIN_KERNEL;
    uint total = 0;
    for (uint round = 0; round < rounds; round++) {
        __global const ulong *left = bitmaps + round % others * words;
        FOR_LANES(other, 0, others) total += count_blocks(left, bitmaps + other * words, words);
    }
    totals[get_global_id(0)] = total;
}

// Each group copies `words` of its own.
__kernel void copy_words(__global const ulong *restrict source, __global ulong *restrict target,
                         uint words) {
    BEGIN_KERNEL;
    const size_t first = (size_t)GROUP * words;
    FOR_LANES(word, 0, words) target[first + word] = source[first + word];
}
