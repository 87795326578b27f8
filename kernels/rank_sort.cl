// Sorts short lists without a branch on their contents, and alike on every device.

#include "bits.cl"

#define KEYS_AT_ONCE 16
#if X86
typedef int Keys __attribute__((ext_vector_type(KEYS_AT_ONCE), aligned(4)));
#endif

// Gives each key its place in ascending order. Keys are distinct and below 2^31, and both arrays
// have KEYS_AT_ONCE spare places. A lane may at once read the places that FOR_LANES deals to it.
INLINE void rank_keys(__global const uint *keys, uint count, __global uint *places) {
#if X86
    for (uint first = 0; first < count; first += KEYS_AT_ONCE) {
        const Keys mine = *(__global const Keys *)(keys + first);
        Keys below = 0;
#pragma nounroll
        for (uint other = 0; other < count; other++) below -= mine > (int)keys[other];
        *(__global Keys *)(places + first) = below;
    }
#else
    FOR_LANES(index, 0, count) {
        uint below = 0;
        for (uint other = 0; other < count; other++) below += keys[other] < keys[index];
        places[index] = below;
    }
#endif
}
