// Spreads uneven work evenly over every lane of a launch, with no barrier and no local memory.
//
// Owners, such as the nodes of a round, each state how many parts their work has. A running sum
// numbers all the parts, the lanes take neighbouring numbers, and each looks up whose part it has.
// So one node of a million words and a million nodes of one word fill a device alike.

#include "../lanes.cl"

#define SUM_BLOCK 32  // values that one lane adds up
// A lane takes several parts near each other, since only the first needs a long search.
#define MOST_STEPS 16u

#define FOR_ITEMS(item, total) \
    for (uint item = get_global_id(0); item < (total); item += get_global_size(0))

// Owner i has the parts from `start_of(i)` to the start of the next owner.
typedef struct {
    __global const uint *starts;
    uint stride, base;  // a start may be a field of a struct, and count from anywhere
    uint owners;
    uint first, stop;  // the parts of this launch
} Ranges;

INLINE uint start_of(Ranges ranges, uint owner) {
    return ranges.starts[(size_t)owner * ranges.stride] - ranges.base;
}

// The last owner, from `low` and below `high`, that starts at or before a part.
INLINE uint owner_between(Ranges ranges, uint low, uint high, uint part) {
    while (high - low > 1) {
        const uint middle = (low + high) / 2;
        const bool below = start_of(ranges, middle) <= part;
        low = below ? middle : low;
        high = below ? high : middle;
    }
    return low;
}

typedef struct {
    uint number;        // among all parts
    uint owner, index;  // whose it is, and which of theirs
    uint steps, step;   // of a tile: how many, and the present one
    uint reach;         // how far on the next owner is likely to be
} Part;

INLINE Part first_part(Ranges ranges) {
    const uint parts = max(ranges.stop, ranges.first) - ranges.first;
    const uint steps = clamp(parts / (uint)get_global_size(0), 1u, MOST_STEPS);
    return (Part){ranges.first + GROUP * steps * LANES + LANE, 0, 0, steps, 0, ranges.owners};
}

INLINE bool locate(Ranges ranges, Part *part) {
    if (part->number >= ranges.stop) return false;
    uint low = part->owner, reach = part->reach;
    for (; low + reach < ranges.owners && start_of(ranges, low + reach) <= part->number; reach *= 2)
        low += reach;
    const uint owner = owner_between(ranges, low, min(low + reach, ranges.owners), part->number);
    part->reach = part->step ? 2 * (owner - part->owner) + 1 : LANES / 4 + 1;
    part->owner = owner;
    part->index = part->number - start_of(ranges, owner);
    return true;
}

INLINE void step_on(Ranges ranges, Part *part) {
    part->number += LANES;
    if (++part->step < part->steps) return;
    part->number += ((uint)get_global_size(0) - LANES) * part->steps;
    part->step = 0;
    part->reach = ranges.owners;
}

#define FOR_PARTS(part, ranges) \
    for (Part part = first_part(ranges); locate(ranges, &part); step_on(ranges, &part))

// The next two kernels turn `size` amounts into their running sums, in each of several channels
// that lie `stride` apart. After a channel's amounts come the sums of their blocks, then the sums
// of those, and so on. A sum that passes 32 bits stays at the largest value.

INLINE uint blocks_of(uint size) { return (size + SUM_BLOCK - 1) / SUM_BLOCK; }

INLINE uint sum_between(__global const uint *values, uint first, uint stop) {
    uint sum = 0;
    for (uint index = first; index < stop; index++) sum = add_sat(sum, values[index]);
    return sum;
}

// Sums the blocks of the `size` values that lie `before` places into each channel.
__kernel void sum_blocks(__global uint *sums, uint stride, uint first_channel, uint channels,
                         uint before, uint size) {
    const uint blocks = blocks_of(size);
    FOR_ITEMS(item, channels * blocks) {
        __global uint *values = sums + (size_t)(first_channel + item / blocks) * stride + before;
        const uint block = item % blocks, first = block * SUM_BLOCK;
        values[size + block] = sum_between(values, first, min(first + SUM_BLOCK, size));
    }
}

// Replaces each amount with the sum of those before it.
__kernel void run_sums(__global uint *sums, uint stride, uint first_channel, uint channels,
                       uint size) {
    const uint blocks = blocks_of(size);
    FOR_ITEMS(item, channels * blocks) {
        __global uint *values = sums + (size_t)(first_channel + item / blocks) * stride;
        __global const uint *level = values + size;
        uint sum = 0;
        for (uint place = item % blocks, places = blocks; place; place /= SUM_BLOCK) {
            sum = add_sat(sum, sum_between(level, place & -SUM_BLOCK, place));
            level += places;
            places = blocks_of(places);
        }
        const uint first = item % blocks * SUM_BLOCK;
        for (uint index = first; index < min(first + SUM_BLOCK, size); index++) {
            const uint amount = values[index];
            values[index] = sum;
            sum = add_sat(sum, amount);
        }
    }
}

__kernel void clear_units(__global ulong *units, uint first, uint count) {
    FOR_ITEMS(unit, count) units[(size_t)first + unit] = 0;
}
