// Sorts short lists without a branch on their contents, and alike on every device.

#include "bits.cl"

#define KEYS_AT_ONCE 16
#define MOST_RANKED 4096  // past this, comparing all pairs is slower than sorting
#if X86
typedef int Keys __attribute__((ext_vector_type(KEYS_AT_ONCE), aligned(4)));
typedef int FewKeys __attribute__((ext_vector_type(8), aligned(4)));
#endif

// Gives each key its place in ascending order. Keys are distinct and below 2^31, and both arrays
// have KEYS_AT_ONCE spare places.
INLINE void rank_keys(__global const uint *keys, uint count, __global uint *places) {
#if X86
    if (count <= 8) {  // with no loop to mispredict
        const int8 given = *(__global const FewKeys *)keys;
        const int8 mine = (int8)(0, 1, 2, 3, 4, 5, 6, 7) < (int)count ? given : INT_MAX;
        const int8 below = (mine > mine.s12345670) + (mine > mine.s23456701) +
                           (mine > mine.s34567012) + (mine > mine.s45670123) +
                           (mine > mine.s56701234) + (mine > mine.s67012345) +
                           (mine > mine.s70123456);
        *(__global FewKeys *)places = -below;
        return;
    }
    for (uint first = 0; first < count; first += KEYS_AT_ONCE) {
        const Keys mine = *(__global const Keys *)(keys + first);
        Keys below = 0;
#pragma nounroll
        for (uint other = 0; other < count; other++) below -= mine > (int)keys[other];
        *(__global Keys *)(places + first) = below;
    }
#else
    for (uint index = 0; index < count; index++) {
        uint below = 0;
        for (uint other = 0; other < count; other++) below += keys[other] < keys[index];
        places[index] = below;
    }
#endif
}

#if X86
// Adds a key to ascending ones, of which the last is dropped.
INLINE void insert_key(Keys *sorted, int key) {
    const Keys before = __builtin_shufflevector(*sorted, (Keys)0, 16, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9,
                                                10, 11, 12, 13, 14);
    const Keys lower = *sorted < key ? *sorted : (Keys)key;
    *sorted = lower < before ? before : lower;
}
#endif

// Shell's sort, in place. For a few keys it is a plain insertion sort.
INLINE void shell_sort(__global uint *keys, uint count) {
    for (uint gap = count <= 32 ? 2 : count; gap > 1;) {
        gap = gap < 5 ? 1 : (5ul * gap - 1) / 11;
        for (uint index = gap; index < count; index++) {
            const uint key = keys[index];
            uint place = index;
            for (; place >= gap && keys[place - gap] > key; place -= gap)
                keys[place] = keys[place - gap];
            keys[place] = key;
        }
    }
}

// Like `rank_keys`, but it may move the keys, and so takes long lists too.
INLINE void sort_keys(__global uint *keys, uint count, __global uint *places) {
    if (count <= MOST_RANKED) {
        rank_keys(keys, count, places);
        return;
    }
    shell_sort(keys, count);
    for (uint index = 0; index < count; index++) places[index] = index;
}
