// Bitmaps, and every form that is particular to a CPU.
//
// A bitmap is an array of 64-bit words, one bit a row. No built-in function is ever given a vector
// over 128 bits: the PoCL wheel miscompiles those calls on processors newer than itself.

#include "lanes.cl"

#if defined(__x86_64__) && !GPU_SHAPE
#define X86 1
#else
#define X86 0
#endif

INLINE uint count_bits(ulong word) {
#if X86
    return (uint)__builtin_popcountl(word);
#else
    return (uint)popcount(word);
#endif
}

// The bits of `word` that `mask` selects, moved to the low end.
INLINE ulong extract_bits(ulong word, ulong mask) {
#if X86 && defined(__BMI2__)
    return __builtin_ia32_pext_di(word, mask);
#else
    ulong packed = 0;
    for (ulong rest = word & mask; rest; rest &= rest - 1)
        packed |= 1ul << count_bits(mask & ~rest & (rest - 1));
    return packed;
#endif
}

// The rows that two bitmaps have in common, among the words first, first + step, ... below `words`.
INLINE uint count_common(__global const ulong *left, __global const ulong *right, uint first,
                         uint step, uint words) {
    ulong total = 0;
    for (uint word = first; word < words; word += step) total += count_bits(left[word] & right[word]);
    return (uint)total;
}
