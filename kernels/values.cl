// What the items of given sets are worth, in the rows that hold all of a set.
//
// A task is some sets that share their rarest item, so only the rows of that item can hold them.
// A group takes those rows TILE_ROWS at a time and spreads them over a tile, which has a slot for
// each item of its sets: a bit and a value for each row. A set's rows are then the AND of a few
// words, and no list is ever searched.
//
// Values are whole units, so sums do not depend on their order, and each has one lane, so none is
// atomic. Any number of groups of any size may run: group g takes the tasks g, g + groups, ...

#include "bits.cl"

#define TILE_ROWS 64
#define GROUPS ((uint)get_num_groups(0))
#ifndef HITS_WORTH_A_SWEEP
#define HITS_WORTH_A_SWEEP 24  // rows of a tile, from which on vectors beat picking each one
#endif

// The sets `order[first]` up to `order[stop]`, which all hold `item`.
typedef struct {
    uint item, first, stop;
} Task;

typedef struct {
    __global const uint *items, *offsets, *order;
    __global uint *slots;  // for each item of each set, its slot in the tile of its task
    __global long *sums;
} Sets;

typedef struct {
    __global const uint *items, *offsets;
    __global const long *values;
} Rows;

// A group's scratch. Slots count from 1, and `slot_of` is all zero between tasks.
typedef struct {
    __global uint *slot_of;  // for each item
    __global uint *present;  // for each slot, two words: atomics have 32 bits
    __global long *values;   // for each slot, TILE_ROWS
} Tile;

#define FOR_ITEMS(entry, sets, place)                        \
    for (uint entry = (sets).offsets[(sets).order[place]],   \
              end = (sets).offsets[(sets).order[place] + 1]; \
         entry < end; entry++)

// Gives each item of the task a slot, and returns how many there are.
INLINE uint assign_slots(Sets sets, Task task, Tile tile) {
    uint used = 0;
    for (uint place = task.first; place < task.stop; place++)
        FOR_ITEMS(entry, sets, place) {
            __global uint *slot = tile.slot_of + sets.items[entry];
            if (!*slot) *slot = ++used;
            sets.slots[entry] = *slot;
            sets.sums[entry] = 0;
        }
    return used;
}

INLINE void release_slots(Sets sets, Task task, Tile tile) {
    for (uint place = task.first; place < task.stop; place++)
        FOR_ITEMS(entry, sets, place) tile.slot_of[sets.items[entry]] = 0;
}

// The rows of an item lie far apart. `list` has `length` of them, from the one in hand.
INLINE void fetch_ahead(Rows rows, __global const uint *list, uint length) {
#if X86
    if (length > 8) __builtin_prefetch(rows.offsets + list[8]);
    if (length <= 4) return;
    const uint start = rows.offsets[list[4]];
    __builtin_prefetch(rows.items + start);
    __builtin_prefetch(rows.items + start + 16);
    for (uint line = 0; line < 3; line++) __builtin_prefetch(rows.values + start + 8 * line);
#endif
}

INLINE void spread_row(Rows rows, uint row, uint bit, Tile tile) {
    const uint stop = rows.offsets[row + 1];
    for (uint entry = rows.offsets[row]; entry < stop; entry++) {
        const uint slot = tile.slot_of[rows.items[entry]];
        if (!X86 && !slot) continue;  // a CPU would rather write to slot 0 than guess a branch
        lanes_add_global(tile.present + 2 * slot + bit / 32, 1u << bit % 32);
        tile.values[slot * TILE_ROWS + bit] = rows.values[entry];
    }
}

INLINE long sum_of_hits(__global const long *values, ulong hits, uint count) {
    long sum = 0;
    if (X86 && count >= HITS_WORTH_A_SWEEP)
        for (ulong bit = 0; bit < TILE_ROWS; bit++) sum += values[bit] & -(long)(hits >> bit & 1);
    else
        for (; hits; hits &= hits - 1) sum += values[count_bits(~hits & (hits - 1))];
    return sum;
}

INLINE void add_tile(Sets sets, uint place, Tile tile) {
    ulong hits = ~0ul;
    FOR_ITEMS(entry, sets, place) {
        __global const uint *words = tile.present + 2 * sets.slots[entry];
        hits &= words[0] | (ulong)words[1] << 32;
    }
    if (!hits) return;
    const uint count = count_bits(hits);
    FOR_ITEMS(entry, sets, place)
        sets.sums[entry] += sum_of_hits(tile.values + sets.slots[entry] * TILE_ROWS, hits, count);
}

// Writes a sum for each item of each set of the tasks. No task has `width` items or more.
__kernel void sum_values(__global const uint *tid_value, __global const uint *tid_index,
                         __global const uint *row_items, __global const uint *row_offsets,
                         __global const long *row_values, __global const uint *items,
                         __global const uint *offsets, __global const uint *order,
                         __global uint *slots, __global long *sums, __global uint *slot_of,
                         uint item_count, __global uint *present, __global long *tile_values,
                         uint width, __global const Task *tasks, uint task_count) {
    BEGIN_KERNEL;
    SHARED uint used;
    const Rows rows = {row_items, row_offsets, row_values};
    const Sets sets = {items, offsets, order, slots, sums};
    const Tile tile = {slot_of + (ulong)GROUP * item_count, present + (ulong)GROUP * width * 2,
                       tile_values + (ulong)GROUP * width * TILE_ROWS};

    for (uint index = GROUP; index < task_count; index += GROUPS) {
        const Task task = tasks[index];
        const uint stop = tid_index[task.item + 1];
        if (IS_LEADER) used = assign_slots(sets, task, tile);
        lanes_sync();
        for (uint base = tid_index[task.item]; base < stop; base += TILE_ROWS) {
            FOR_LANES(word, 2, 2 * used + 2) tile.present[word] = 0;
            lanes_sync();
            FOR_LANES(bit, 0, min((uint)TILE_ROWS, stop - base)) {
                fetch_ahead(rows, tid_value + base + bit, stop - base - bit);
                spread_row(rows, tid_value[base + bit], bit, tile);
            }
            lanes_sync();
            FOR_LANES(place, task.first, task.stop) add_tile(sets, place, tile);
            lanes_sync();
        }
        if (IS_LEADER) release_slots(sets, task, tile);
        lanes_sync();
    }
}
