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

INLINE uint lowest_bit(ulong word) { return count_bits(~word & (word - 1)); }

INLINE uint bit_length(uint number) {
#if X86
    return 63 - __builtin_clzl(2ul * number + 1);
#else
    return 32 - clz(number);
#endif
}

// Begins to load the cache line at this address, which need not be valid.
INLINE void fetch_ahead(__global const void *address) {
#if X86
    __builtin_prefetch((const void *)(ulong)address);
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
    for (uint word = first; word < words; word += step)
        total += count_bits(left[word] & right[word]);
    return (uint)total;
}

#if X86
typedef ulong Block __attribute__((ext_vector_type(4), aligned(8)));
#endif

#if X86 && defined(__AVX512BW__)
#define LEAST_WIDE 16
#define WIDE_WORDS 8

// The compiler counts the bits of a whole vector at once.
INLINE uint count_wide(__global const ulong *left, __global const ulong *right, uint words) {
    ulong total = 0;
#pragma clang loop vectorize_width(WIDE_WORDS) interleave_count(1) unroll(disable)
    for (size_t word = 0; word < (words & -WIDE_WORDS); word++)
        total += __builtin_popcountl(left[word] & right[word]);
    if (words & 4)
        for (size_t word = 0; word < 4; word++)
            total += count_bits(left[words - 4 + word] & right[words - 4 + word]);
    return (uint)total;
}
#elif X86 && defined(__AVX2__)
#define LEAST_WIDE 8

// Looks up the bits of each half byte (Mula, Kurz and Lemire, "Faster population counts using AVX2
// instructions"). The compiler would do the same, but add up the lanes after every block.
INLINE uint count_wide(__global const ulong *left, __global const ulong *right, uint words) {
    typedef char Bytes __attribute__((vector_size(32)));
    const ulong low = 0x0302020102010100, high = 0x0403030203020201, halves = 0x0f0f0f0f0f0f0f0f;
    const Bytes bits_in = (Bytes)(Block)(low, high, low, high);
    Block totals = 0;
#pragma nounroll
    for (size_t word = 0; word < words; word += 4) {
        const Block common =
            *(__global const Block *)(left + word) & *(__global const Block *)(right + word);
        const Bytes bits = __builtin_ia32_pshufb256(bits_in, (Bytes)(common & halves)) +
                           __builtin_ia32_pshufb256(bits_in, (Bytes)(common >> 4 & halves));
        totals += __builtin_astype(__builtin_ia32_psadbw256(bits, (Bytes)(Block)0), Block);
    }
    return (uint)(totals.s0 + totals.s1 + totals.s2 + totals.s3);
}
#endif

// The next three take bitmaps of one word, two, or whole blocks of four.

INLINE uint count_blocks(__global const ulong *left, __global const ulong *right, uint words) {
#ifdef LEAST_WIDE
    if (words >= LEAST_WIDE) return count_wide(left, right, words);
#endif
#if X86
    uint total = count_bits(left[0] & right[0]);
    if (words == 1) return total;
    total += count_bits(left[1] & right[1]);
    if (words == 2) return total;
    total += count_bits(left[2] & right[2]) + count_bits(left[3] & right[3]);
#pragma clang loop vectorize(disable) unroll(disable)
    for (size_t word = 4; word < words; word += 4)
        total += count_bits(left[word] & right[word]) +
                 count_bits(left[word + 1] & right[word + 1]) +
                 count_bits(left[word + 2] & right[word + 2]) +
                 count_bits(left[word + 3] & right[word + 3]);
    return total;
#else
    return count_common(left, right, 0, 1, words);
#endif
}

// Stores the rows that two bitmaps have in common. It may touch a whole block of each bitmap.
INLINE void intersect(__global ulong *common, __global const ulong *left,
                      __global const ulong *right, uint words) {
#if X86
#pragma nounroll
    for (size_t word = 0; word < words; word += 4)
        *(__global Block *)(common + word) =
            *(__global const Block *)(left + word) & *(__global const Block *)(right + word);
#else
    for (uint word = 0; word < words; word++) common[word] = left[word] & right[word];
#endif
}
