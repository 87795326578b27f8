// What a driver would give the kernels, so that they compile as plain functions for this machine.

#define __kernel static inline __attribute__((always_inline))
#define __global
#define __local
#define __private
#undef __x86_64__
#define UINT_MAX 0xffffffffu
#define BUILT_IN static inline __attribute__((overloadable, always_inline))

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned long size_t;

// Defined in lockstep.cl. There is no `barrier`: lanes run one after the other.
__attribute__((const)) size_t get_global_id(uint), get_global_size(uint), get_group_id(uint),
    get_local_id(uint), get_local_size(uint);
uint atomic_add(uint *, uint), atomic_or(uint *, uint), atomic_xchg(uint *, uint),
    atomic_cmpxchg(uint *, uint, uint);

BUILT_IN uint atomic_inc(uint *counter) { return atomic_add(counter, 1); }
BUILT_IN uint min(uint left, uint right) { return left < right ? left : right; }
BUILT_IN ulong min(ulong left, ulong right) { return left < right ? left : right; }
BUILT_IN uint max(uint left, uint right) { return left > right ? left : right; }
BUILT_IN uint clamp(uint value, uint low, uint high) { return min(max(value, low), high); }
BUILT_IN uint add_sat(uint left, uint right) { return __builtin_elementwise_add_sat(left, right); }
BUILT_IN uint mul_hi(uint left, uint right) { return (ulong)left * right >> 32; }
BUILT_IN uint clz(uint word) { return __builtin_clzg(word, 32); }
BUILT_IN ulong popcount(ulong word) { return __builtin_popcountl(word); }
