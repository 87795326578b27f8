// Lane primitives: one source, two shapes.
//
// A group of lanes does one task. In the GPU shape the lanes are the work-items of a work-group,
// of any size. In the CPU shape a group is one work-item, so every barrier and atomic below
// compiles to nothing and the loops are plain loops.
//
// Never call lanes_sync() under a condition: PoCL copies all the code that follows such a barrier.

#ifndef GPU_SHAPE
#define GPU_SHAPE 0
#endif

// A CPU's compiler must be told to inline. Those of GPUs do so anyway, and Oclgrind cannot.
#if defined(__SPIR__)
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif

// PoCL assumes that all lanes go one way at a branch that directly follows a barrier, and drops
// the other way. An empty instruction keeps the two apart.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define SEPARATOR __asm__ volatile("")
#else
#define SEPARATOR
#endif

#define GROUP ((uint)get_group_id(0))
#if GPU_SHAPE
#define LANE ((uint)get_local_id(0))
#define LANES ((uint)get_local_size(0))
#define SHARED __local  // where the lanes of a group keep what they share
#define lanes_sync() \
    do { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); SEPARATOR; } while (0)
#else
#define LANE 0u
#define LANES 1u
#define SHARED __private
#define lanes_sync()
#endif
#define IS_LEADER (LANE == 0)

// Opens every kernel. PoCL adds barriers to loops that all work-items take alike, and version 7
// then runs some kernels twice. In the CPU shape, a test that never holds makes no loop alike.
#if GPU_SHAPE
#define BEGIN_KERNEL
#else
#define BEGIN_KERNEL if (get_local_id(0)) return
#endif

// Deals [first, stop) to the lanes, neighbours to neighbours, so that their reads coalesce.
#define FOR_LANES(index, first, stop) \
    for (uint index = (first) + LANE; index < (stop); index += LANES)

// Reduces and compacts: adds to a total that the group shares, and returns the total before.
INLINE uint lanes_add(SHARED uint *total, uint amount) {
#if GPU_SHAPE
    return amount ? atomic_add(total, amount) : 0;
#else
    *total += amount;
    return *total - amount;
#endif
}

// The same for a counter in global memory that only this group touches.
INLINE uint lanes_add_global(__global uint *counter, uint amount) {
#if GPU_SHAPE
    return atomic_add(counter, amount);
#else
    *counter += amount;
    return *counter - amount;
#endif
}

// Empties such a counter. One lane gets its value, and any other gets zero.
INLINE uint lanes_take_global(__global uint *counter) {
#if GPU_SHAPE
    return atomic_xchg(counter, 0u);
#else
    const uint value = *counter;
    *counter = 0;
    return value;
#endif
}
