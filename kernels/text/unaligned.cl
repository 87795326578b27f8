// Eight bytes at any address, the first one lowest.
//
// OpenCL defines that only through vloadn and vstoren. PoCL moves those byte by byte, so processors
// that are known to allow it get a single access.

#include "../lanes.cl"

#if (defined(__x86_64__) || defined(__aarch64__)) && !GPU_SHAPE
typedef struct __attribute__((packed)) {
    ulong word;
} Unaligned;

INLINE ulong load_word(__global const uchar *bytes) {
    return ((__global const Unaligned *)bytes)->word;
}

INLINE void store_word(__global uchar *bytes, ulong word) {
    ((__global Unaligned *)bytes)->word = word;
}
#else
INLINE ulong load_word(__global const uchar *bytes) { return as_ulong(vload8(0, bytes)); }

INLINE void store_word(__global uchar *bytes, ulong word) { vstore8(as_uchar8(word), 0, bytes); }
#endif
