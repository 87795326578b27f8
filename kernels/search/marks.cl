// Bitmaps are filled through marks, a byte for each row, since stores do not wait for each other as
// changes to one word do.

#include "../bits.cl"

// A bit for each of 64 marks, which are all ones or all zeros. It clears them.
INLINE ulong take_marks(__global uchar *marks) {
    ulong word = 0;
#if X86
    typedef char Bytes __attribute__((vector_size(16), aligned(1)));
#pragma unroll
    for (uint at = 0; at < 64; at += 16) {
        word |= (ulong)(uint)__builtin_ia32_pmovmskb128(*(__global Bytes *)(marks + at)) << at;
        *(__global Bytes *)(marks + at) = (Bytes)(ulong2)0;
    }
#else
    for (uint at = 0; at < 64; at += 8) {  // the product gathers a bit of each byte in the last
        const ulong bits = as_ulong(vload8(0, marks + at)) & 0x8040201008040201ul;
        word |= bits * 0x0101010101010101ul >> 56 << at;
        vstore8((uchar8)0, 0, marks + at);
    }
#endif
    return word;
}
