// Verifies given sets with what their rows carry.
//
//   sum_values        what each item of a set is worth, in the rows that hold all of the set
//   count_groups      how many baskets of each group hold a set
//   count_customers   how many different customers have a basket that holds a set
//
// A task is some sets that share their rarest item, so only the rows of that item can hold them.
// The lanes take those rows a few words at a time and spread them over a tile, which has a slot for
// each item of the sets: a bit for each row, and its value. A set's rows are then the AND of a few
// words, and no list is ever searched.
//
// Values are whole units, so sums do not depend on their order, and each has one lane, so none is
// atomic. Any number of work-groups of any size may run; each takes every GROUPS-th task.

#include "../bits.cl"

#define VALUED_ROWS 64  // of a tile with values, which take much room
#ifndef COUNTED_WORDS
#define COUNTED_WORDS 4  // of a tile without; a power of two
#endif
#define GROUPS ((uint)get_num_groups(0))
#ifndef HITS_WORTH_A_SWEEP
#define HITS_WORTH_A_SWEEP 24  // rows of a word, from which on vectors beat picking each one
#endif

// The sets `order[first]` up to `order[stop]`, which all hold `item`.
typedef struct {
    uint item, first, stop;
} Task;

typedef struct {
    __global const uint *items, *offsets, *order;
    __global uint *slots;  // for each item of each set, its slot in the tile of its task
} Sets;

typedef struct {
    __global const uint *items, *offsets;
    __global const long *values;
} Rows;

// A work-group's scratch. Slots count from 1, and `slot_of` is all zero between tasks.
typedef struct {
    __global uint *slot_of;  // for each item
    __global uint *present;  // for each slot, its words in halves: atomics have 32 bits
    __global long *values;   // for each slot, one for each row
    uint words;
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
        }
    return used;
}

INLINE void release_slots(Sets sets, Task task, Tile tile) {
    for (uint place = task.first; place < task.stop; place++)
        FOR_ITEMS(entry, sets, place) tile.slot_of[sets.items[entry]] = 0;
}

// The rows of an item lie far apart. `list` has `length` of them, from the one in hand.
INLINE void fetch_rows_ahead(Rows rows, __global const uint *list, uint length, bool valued) {
#if X86
    if (length > 8) __builtin_prefetch(rows.offsets + list[8]);
    if (length <= 4) return;
    const uint start = rows.offsets[list[4]];
    __builtin_prefetch(rows.items + start);
    __builtin_prefetch(rows.items + start + 16);
    for (uint at = 0; valued && at < 24; at += 8) __builtin_prefetch(rows.values + start + at);
#endif
}

// Fills a cleared tile with the first `taken` of the `length` rows in a list.
INLINE void spread(Rows rows, __global const uint *list, uint length, uint taken, Tile tile,
                   bool valued) {
    FOR_LANES(bit, 0, taken) {
        fetch_rows_ahead(rows, list + bit, length - bit, valued);
        const uint stop = rows.offsets[list[bit] + 1];
        for (uint entry = rows.offsets[list[bit]]; entry < stop; entry++) {
            const uint slot = tile.slot_of[rows.items[entry]];
            if (!X86 && !slot) continue;  // a CPU would rather write to slot 0 than guess a branch
            lanes_add_global(tile.present + 2 * tile.words * slot + bit / 32, 1u << bit % 32);
            if (valued) tile.values[slot * VALUED_ROWS + bit] = rows.values[entry];
        }
    }
}

INLINE void clear(Tile tile, uint used) {
    FOR_LANES(half_word, 2 * tile.words, 2 * tile.words * (used + 1)) tile.present[half_word] = 0;
}

// Sets a bit of `hits` for each row of the tile that holds a set.
INLINE void find_hits(Sets sets, uint place, Tile tile, ulong *hits) {
    for (uint word = 0; word < tile.words; word++) hits[word] = ~0ul;
    FOR_ITEMS(entry, sets, place) {
        __global const uint *halves = tile.present + 2 * tile.words * sets.slots[entry];
        for (uint word = 0; word < tile.words; word++)
            hits[word] &= halves[2 * word] | (ulong)halves[2 * word + 1] << 32;
    }
}

INLINE long sum_of_hits(__global const long *values, ulong hits) {
    long sum = 0;
    if (X86 && count_bits(hits) >= HITS_WORTH_A_SWEEP)
        for (ulong bit = 0; bit < 64; bit++) sum += values[bit] & -(long)(hits >> bit & 1);
    else
        for (; hits; hits &= hits - 1) sum += values[lowest_bit(hits)];
    return sum;
}

INLINE void add_values(Sets sets, uint place, Tile tile, __global long *sums) {
    ulong hits;
    find_hits(sets, place, tile, &hits);
    if (!hits) return;
    FOR_ITEMS(entry, sets, place)
        sums[entry] += sum_of_hits(tile.values + sets.slots[entry] * VALUED_ROWS, hits);
}

// The host ends the arguments of each kernel with these.
#define TILE_PARAMETERS                                                                        \
    __global const uint *tid_value, __global const uint *tid_index,                            \
        __global const uint *row_items, __global const uint *row_offsets,                      \
        __global const uint *items, __global const uint *offsets, __global const uint *order,  \
        __global uint *slots, __global uint *slot_of, uint item_count, __global uint *present, \
        __global long *tile_values, uint width, __global const Task *tasks, uint task_count

// Writes a sum for each item of each set of the tasks. A tile has `width` slots, with slot 0.
__kernel void sum_values(__global const long *row_values, __global long *sums,
                         TILE_PARAMETERS) {
    BEGIN_KERNEL;
    SHARED uint used;
    const Rows rows = {row_items, row_offsets, row_values};
    const Sets sets = {items, offsets, order, slots};
    const Tile tile = {slot_of + (ulong)GROUP * item_count, present + (ulong)GROUP * width * 2,
                       tile_values + (ulong)GROUP * width * VALUED_ROWS, 1};

    for (uint index = GROUP; index < task_count; index += GROUPS) {
        const Task task = tasks[index];
        const uint stop = tid_index[task.item + 1];
        if (IS_LEADER) used = assign_slots(sets, task, tile);
        FOR_LANES(place, task.first, task.stop) FOR_ITEMS(entry, sets, place) sums[entry] = 0;
        lanes_sync();
        for (uint base = tid_index[task.item]; base < stop; base += VALUED_ROWS) {
            const uint taken = min((uint)VALUED_ROWS, stop - base);
            clear(tile, used);
            lanes_sync();
            spread(rows, tid_value + base, stop - base, taken, tile, true);
            lanes_sync();
            FOR_LANES(place, task.first, task.stop) add_values(sets, place, tile, sums);
            lanes_sync();
        }
        if (IS_LEADER) release_slots(sets, task, tile);
        lanes_sync();
    }
}

// How many rows at the start of a list fill a tile or end their group.
INLINE uint rows_of_one_group(__global const uint *list, uint length, __global const uint *groups) {
    uint taken = 1;
    for (uint step = 32 * COUNTED_WORDS; step; step /= 2)
        if (taken + step <= length && groups[list[taken + step - 1]] == groups[list[0]])
            taken += step;
    return taken;
}

INLINE uint baskets_of(Sets sets, uint place, Tile tile, bool weighted) {
    ulong hits[COUNTED_WORDS];
    find_hits(sets, place, tile, hits);
    uint total = 0;
    for (uint word = 0; word < COUNTED_WORDS; word++)
        total += weighted ? (uint)sum_of_hits(tile.values + 64 * word, hits[word])
                          : count_bits(hits[word]);
    return total;
}

// Writes `counts[set * group_count + group]` for the sets of the tasks. The rows ascend by group,
// and a tile holds those of one. Its only values are their weights, if they are `weighted`.
__kernel void count_groups(__global const uint *row_groups, __global const long *row_weights,
                           uint weighted, uint group_count, __global uint *counts,
                           TILE_PARAMETERS) {
    BEGIN_KERNEL;
    SHARED uint used;
    const Rows rows = {row_items, row_offsets, 0};
    const Sets sets = {items, offsets, order, slots};
    const Tile tile = {slot_of + (ulong)GROUP * item_count,
                       present + (ulong)GROUP * width * 2 * COUNTED_WORDS,
                       tile_values + (ulong)GROUP * 64 * COUNTED_WORDS, COUNTED_WORDS};

    for (uint index = GROUP; index < task_count; index += GROUPS) {
        const Task task = tasks[index];
        const uint stop = tid_index[task.item + 1];
        if (IS_LEADER) used = assign_slots(sets, task, tile);
        FOR_LANES(place, task.first, task.stop)
            for (uint group = 0; group < group_count; group++)
                counts[order[place] * group_count + group] = 0;
        lanes_sync();
        for (uint base = tid_index[task.item], taken; base < stop; base += taken) {
            __global const uint *list = tid_value + base;
            __global uint *own = counts + row_groups[list[0]];
            taken = rows_of_one_group(list, stop - base, row_groups);
            clear(tile, used);
            FOR_LANES(bit, 0, weighted ? taken : 0) tile.values[bit] = row_weights[list[bit]];
            lanes_sync();
            spread(rows, list, stop - base, taken, tile, false);
            lanes_sync();
            FOR_LANES(place, task.first, task.stop)
                own[order[place] * group_count] += baskets_of(sets, place, tile, weighted);
            lanes_sync();
        }
        if (IS_LEADER) release_slots(sets, task, tile);
        lanes_sync();
    }
}

// `tally` has a set's customers so far, and the number of the latest.
INLINE void add_customers(Sets sets, uint place, Tile tile, __global uint *tally) {
    ulong hits[COUNTED_WORDS];
    find_hits(sets, place, tile, hits);
    uint total = tally[0], latest = tally[1];
    for (uint word = 0; word < COUNTED_WORDS; word++)
        for (ulong rest = hits[word]; rest; rest &= rest - 1) {
            const long row = tile.values[64 * word + lowest_bit(rest)];
            const uint customer = (uint)(row >> 32);
            total += customer == latest ? 0 : (uint)row;
            latest = customer;
        }
    tally[0] = total;
    tally[1] = latest;
}

// Writes two `tallies` for each set of the tasks: its customers, and the number of the last.
// The rows ascend by customer. The high half of `row_customers` is that number, from 1, and the
// low half is how many customers it stands for. A set's `latest` was counted in an earlier part.
__kernel void count_customers(__global const long *row_customers, __global const uint *latest,
                              __global uint *tallies, TILE_PARAMETERS) {
    BEGIN_KERNEL;
    SHARED uint used;
    const Rows rows = {row_items, row_offsets, 0};
    const Sets sets = {items, offsets, order, slots};
    const Tile tile = {slot_of + (ulong)GROUP * item_count,
                       present + (ulong)GROUP * width * 2 * COUNTED_WORDS,
                       tile_values + (ulong)GROUP * 64 * COUNTED_WORDS, COUNTED_WORDS};

    for (uint index = GROUP; index < task_count; index += GROUPS) {
        const Task task = tasks[index];
        const uint stop = tid_index[task.item + 1];
        if (IS_LEADER) used = assign_slots(sets, task, tile);
        FOR_LANES(place, task.first, task.stop) {
            tallies[2 * order[place]] = 0;
            tallies[2 * order[place] + 1] = latest[order[place]];
        }
        lanes_sync();
        for (uint base = tid_index[task.item]; base < stop; base += 64 * COUNTED_WORDS) {
            __global const uint *list = tid_value + base;
            const uint taken = min(64u * COUNTED_WORDS, stop - base);
            clear(tile, used);
            FOR_LANES(bit, 0, taken) tile.values[bit] = row_customers[list[bit]];
            lanes_sync();
            spread(rows, list, stop - base, taken, tile, false);
            lanes_sync();
            FOR_LANES(place, task.first, task.stop)
                add_customers(sets, place, tile, tallies + 2 * order[place]);
            lanes_sync();
        }
        if (IS_LEADER) release_slots(sets, task, tile);
        lanes_sync();
    }
}
