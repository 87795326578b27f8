// The device's side of the level-wise miners: it counts what the host's prefix tree proposes.
//
//   *_sets            GPU-FPM's verification of a block of candidates
//   extend_*          GNVDF's candidates: a parent's stored transactions against each later item
//   intersect_*       the transactions of the children that proved frequent
//
// Items are ranks, rarest first. A launch sees one part of the rows, numbered from zero. Any
// number of groups of any size may run: group g takes the tasks g, g + groups, ...

#include "../bits.cl"

#ifndef TILE_WORDS
#define TILE_WORDS 512  // words of a prefix that a group keeps at hand: 4 KB
#endif
#ifndef TILE_ITEMS
#define TILE_ITEMS 2048  // the commonest items, whose counters a group keeps at hand: 8 KB
#endif
#ifndef ROUND
#define ROUND 64  // candidates that are counted against one load of a tile
#endif
#ifndef USES_WORTH_A_LIST
#define USES_WORTH_A_LIST 3  // candidates on one tile, from which on its occupied words are listed
#endif
#ifndef TEAM
#define TEAM 8  // lanes that read one bitmap side by side: a 64-byte line
#endif

#define TILE_ROWS (64 * TILE_WORDS)
#define GROUPS ((uint)get_num_groups(0))

// A candidate that reached the threshold.
typedef struct {
    uint parent, item, count;
} Hit;

typedef struct {
    __global Hit *hits;
    __global uint *length;
    uint min_count;  // at least 1
} Output;

// Compacts: appends each totals[i] that reaches the threshold as the item `first_item + i`, and
// clears the totals.
INLINE void report(Output output, SHARED uint *totals, uint length, uint parent, uint first_item) {
    uint kept = 0;
    FOR_LANES(index, 0, length) kept += totals[index] >= output.min_count;
    uint slot = kept ? atomic_add(output.length, kept) : 0;
    FOR_LANES(index, 0, length) {
        if (totals[index] >= output.min_count)
            output.hits[slot++] = (Hit){parent, first_item + index, totals[index]};
        totals[index] = 0;
    }
}

// How many values of an ascending list are below `value`, without a branch to diverge on.
INLINE uint count_below(__global const uint *list, uint length, uint value) {
    if (length == 0) return 0;
    uint low = 0;
    for (; length > 1; length -= length / 2) low += list[low + length / 2] < value ? length / 2 : 0;
    return low + (list[low] < value);
}

// The transactions of each item: as a list, and from `first_dense` on also as a bitmap.
typedef struct {
    __global const uint *tid_value, *tid_index;
    __global const ulong *bitmaps;
    uint first_dense, words;
} Vertical;

typedef struct {
    __global const uint *items;
    uint size;  // at least 1
} Set;

INLINE __global const ulong *bitmap_of(Vertical data, uint item) {
    return data.bitmaps + (ulong)(item - data.first_dense) * data.words;
}

// Where an item's list reaches a row, or ends.
INLINE uint entry_from(Vertical data, uint item, uint row) {
    const uint start = data.tid_index[item];
    return start + count_below(data.tid_value + start, data.tid_index[item + 1] - start, row);
}

INLINE bool occurs(Vertical data, uint item, uint row) {
    if (item >= data.first_dense) return bitmap_of(data, item)[row / 64] >> (row % 64) & 1;
    const uint entry = entry_from(data, item, row);
    return entry < data.tid_index[item + 1] && data.tid_value[entry] == row;
}

INLINE Set set_at(__global const uint *items, __global const uint *offsets, uint index) {
    return (Set){items + offsets[index], offsets[index + 1] - offsets[index]};
}

INLINE bool same_prefix(Set left, Set right) {
    bool same = left.size == right.size;
    for (uint at = 0; same && at + 1 < left.size; at++) same = left.items[at] == right.items[at];
    return same;
}

// Whether a row of the item `known` holds the rest of a set.
INLINE bool holds_rest(Vertical data, Set set, uint known, uint row) {
    bool present = true;
    for (uint at = 0; present && at < set.size; at++)
        present = set.items[at] == known || occurs(data, set.items[at], row);
    return present;
}

// This lane's share of a set's count, from the list of its rarest item.
INLINE uint count_on_lists(Vertical data, Set set, uint rarest) {
    uint total = 0;
    FOR_LANES(entry, data.tid_index[rarest], data.tid_index[rarest + 1])
        total += holds_rest(data, set, rarest, data.tid_value[entry]);
    return total;
}

// Fills this lane's words of the tile with the rows that hold all of a set but its last item.
INLINE void load_prefix(Vertical data, Set set, uint base, uint width, SHARED ulong *tile) {
    __global const ulong *first = bitmap_of(data, set.items[0]) + base;
    FOR_LANES(word, 0, width) tile[word] = first[word];
    for (uint at = 1; at + 1 < set.size; at++) {
        __global const ulong *next = bitmap_of(data, set.items[at]) + base;
        FOR_LANES(word, 0, width) tile[word] &= next[word];
    }
}

INLINE uint count_on_tile(SHARED const ulong *tile, __global const ulong *bitmap, uint first,
                          uint step, uint width) {
    ulong total = 0;
    for (uint word = first; word < width; word += step)
        total += count_bits(tile[word] & bitmap[word]);
    return (uint)total;
}

// Lists the words of this lane that are not zero, in its own places, and returns where they stop.
INLINE uint list_occupied(SHARED const ulong *tile, uint width, SHARED ushort *occupied) {
    uint stop = LANE;
    FOR_LANES(word, 0, width) {
        occupied[stop] = (ushort)word;
        stop += tile[word] ? LANES : 0;
    }
    return stop;
}

INLINE uint count_on_occupied(SHARED const ulong *tile, __global const ulong *bitmap,
                              SHARED const ushort *occupied, uint stop) {
    uint total = 0;
    FOR_LANES(place, 0, stop) total += count_bits(tile[occupied[place]] & bitmap[occupied[place]]);
    return total;
}

// Counts the sets, `round` (at most ROUND) to a task, and reports each under its index.
// Neighbours with the same prefix share its tile, and skip its empty words where most are. A lane
// touches only its own words there.
__kernel void count_sets(__global const uint *tid_value, __global const uint *tid_index,
                         __global const ulong *bitmaps, uint first_dense, uint words,
                         __global const uint *items, __global const uint *offsets,
                         __global const uint *rarest, uint set_count, uint round,
                         uint min_count, __global Hit *hits, __global uint *hit_count) {
    BEGIN_KERNEL;
    SHARED ulong tile[TILE_WORDS];
    SHARED ushort occupied[TILE_WORDS];
    SHARED uint totals[ROUND];
    const Vertical data = {tid_value, tid_index, bitmaps, first_dense, words};
    const Output output = {hits, hit_count, min_count};
    FOR_LANES(index, 0, ROUND) totals[index] = 0;

    for (uint start = GROUP * round; start < set_count; start += GROUPS * round) {
        const uint length = min(round, set_count - start);
        uint dense_sets = 0;
        lanes_sync();
        for (uint index = 0; index < length; index++) {
            const Set set = set_at(items, offsets, start + index);
            if (rarest[start + index] >= first_dense) dense_sets++;
            else lanes_add(totals + index, count_on_lists(data, set, rarest[start + index]));
        }
        for (uint base = 0; dense_sets && base < words; base += TILE_WORDS) {
            const uint width = min((uint)TILE_WORDS, words - base);
            Set loaded = {items, 0};
            uint uses = 0, listed = 0;
            for (uint index = 0; index < length; index++) {
                if (rarest[start + index] < first_dense) continue;
                const Set set = set_at(items, offsets, start + index);
                if (!same_prefix(set, loaded)) {
                    load_prefix(data, set, base, width, tile);
                    loaded = set;
                    uses = 0;
                }
                if (++uses == USES_WORTH_A_LIST) listed = list_occupied(tile, width, occupied);
                const bool sparse = uses >= USES_WORTH_A_LIST && 4 * (listed - LANE) < width;
                __global const ulong *last = bitmap_of(data, set.items[set.size - 1]) + base;
                lanes_add(totals + index,
                          sparse ? count_on_occupied(tile, last, occupied, listed)
                                 : count_on_tile(tile, last, LANE, LANES, width));
            }
        }
        lanes_sync();
        report(output, totals, length, 0, start);
    }
}

// Sets a bit for each row of the tile that holds all of a set but its last item.
INLINE void mark_prefix(Vertical data, Set set, uint base, SHARED uint *marks) {
    const Set prefix = {set.items, set.size - 1};
    const uint first = set.items[0], stop = entry_from(data, first, base + TILE_ROWS);
    FOR_LANES(entry, entry_from(data, first, base), stop) {
        const uint row = data.tid_value[entry];
        if (holds_rest(data, prefix, first, row))
            lanes_add(marks + (row - base) / 32, 1u << row % 32);
    }
}

INLINE uint count_marked(Vertical data, uint item, uint base, SHARED const uint *marks) {
    const uint stop = entry_from(data, item, base + TILE_ROWS);
    uint total = 0;
    FOR_LANES(entry, entry_from(data, item, base), stop) {
        const uint row = data.tid_value[entry] - base;
        total += marks[row / 32] >> row % 32 & 1;
    }
    return total;
}

// Like count_sets, for long lists without bitmaps, which are cheaper to read through than to
// search. Neighbours with the same prefix mark its rows in a tile, and each scans its last item.
__kernel void scan_sets(__global const uint *tid_value, __global const uint *tid_index, uint rows,
                        __global const uint *items, __global const uint *offsets, uint set_count,
                        uint round, uint min_count, __global Hit *hits, __global uint *hit_count) {
    BEGIN_KERNEL;
    SHARED uint marks[TILE_ROWS / 32], totals[ROUND];
    const Vertical data = {tid_value, tid_index, 0, UINT_MAX, 0};
    const Output output = {hits, hit_count, min_count};
    FOR_LANES(index, 0, ROUND) totals[index] = 0;

    for (uint start = GROUP * round; start < set_count; start += GROUPS * round) {
        const uint length = min(round, set_count - start);
        for (uint first = 0, stop = 0; first < length; first = stop) {
            const Set leader = set_at(items, offsets, start + first);
            while (stop < length && same_prefix(leader, set_at(items, offsets, start + stop)))
                stop++;
            for (uint base = 0; base < rows; base += TILE_ROWS) {
                FOR_LANES(word, 0, (min((uint)TILE_ROWS, rows - base) + 31) / 32) marks[word] = 0;
                lanes_sync();
                mark_prefix(data, leader, base, marks);
                lanes_sync();
                for (uint index = first; index < stop; index++) {
                    const uint last = items[offsets[start + index + 1] - 1];
                    lanes_add(totals + index, count_marked(data, last, base, marks));
                }
                lanes_sync();
            }
        }
        report(output, totals, length, 0, start);
    }
}

// Where a parent's transactions are stored, and an item: the first that may extend the parent in
// extend_*, and the one that does in intersect_*.
typedef struct {
    uint start, length, item;
} Task;

// Counts each parent's bitmap against those of the later items. The parent goes through a tile
// that all lanes read, and each team of lanes takes an item.
__kernel void extend_bitmaps(__global const ulong *bitmaps, uint items, __global const ulong *store,
                             __global const Task *tasks, uint task_count, uint min_count,
                             __global Hit *hits, __global uint *hit_count) {
    BEGIN_KERNEL;
    SHARED ulong tile[TILE_WORDS];
    SHARED uint totals[ROUND];
    const Output output = {hits, hit_count, min_count};
    const uint team = LANES % TEAM ? 1 : TEAM;
    FOR_LANES(index, 0, ROUND) totals[index] = 0;

    for (uint parent = GROUP; parent < task_count; parent += GROUPS) {
        const Task task = tasks[parent];
        for (uint first = task.item; first < items; first += ROUND) {
            const uint length = min((uint)ROUND, items - first);
            for (uint base = 0; base < task.length; base += TILE_WORDS) {
                const uint width = min((uint)TILE_WORDS, task.length - base);
                FOR_LANES(word, 0, width) tile[word] = store[task.start + base + word];
                lanes_sync();
                for (uint index = LANE / team; index < length; index += LANES / team) {
                    __global const ulong *later = bitmaps + (ulong)(first + index) * task.length;
                    const uint count = count_on_tile(tile, later + base, LANE % team, team, width);
                    lanes_add(totals + index, count);
                }
                lanes_sync();
            }
            report(output, totals, length, parent, first);
        }
    }
}

// Counts all later items at once, by walking the rows (ascending ranks) in each parent's list.
// The commonest items are counted in a tile, which is then swept. The others are counted in the
// group's `items` words of `scratch`, which a second walk collects, so that the work follows the
// entries and not the number of items.
__kernel void extend_lists(__global const uint *row_items, __global const uint *row_offsets,
                           __global uint *scratch, uint items, __global const uint *store,
                           __global const Task *tasks, uint task_count, uint min_count,
                           __global Hit *hits, __global uint *hit_count) {
    BEGIN_KERNEL;
    SHARED uint tile[TILE_ITEMS];
    const Output output = {hits, hit_count, min_count};
    __global uint *counters = scratch + (ulong)GROUP * items;
    FOR_LANES(index, 0, TILE_ITEMS) tile[index] = 0;
    FOR_LANES(item, 0, items) counters[item] = 0;

    for (uint parent = GROUP; parent < task_count; parent += GROUPS) {
        const Task task = tasks[parent];
        // A short list does not repay the sweep of a whole tile.
        const uint tiled = min(min((uint)TILE_ITEMS, 8 * task.length), items - task.item);
        const uint first_tiled = items - tiled;
        lanes_sync();
        FOR_LANES(entry, task.start, task.start + task.length) {
            const uint start = row_offsets[store[entry]];
            uint at = row_offsets[store[entry] + 1];
            for (; at > start && row_items[at - 1] >= first_tiled; at--)
                lanes_add(tile + (row_items[at - 1] - first_tiled), 1);
            for (; at > start && row_items[at - 1] >= task.item; at--)
                lanes_add_global(counters + row_items[at - 1], 1);
        }
        lanes_sync();
        report(output, tile, tiled, parent, first_tiled);
        FOR_LANES(entry, task.start, task.start + (task.item < first_tiled ? task.length : 0)) {
            const uint start = row_offsets[store[entry]];
            for (uint at = row_offsets[store[entry] + 1]; at > start; at--) {
                const uint item = row_items[at - 1];
                if (item < task.item) break;
                const uint count = item < first_tiled ? lanes_take_global(counters + item) : 0;
                if (count >= min_count) hits[atomic_inc(hit_count)] = (Hit){parent, item, count};
            }
        }
    }
}

// Writes each child's bitmap, one after another.
__kernel void intersect_bitmaps(__global const ulong *bitmaps, __global const ulong *store,
                                __global const Task *tasks, uint task_count,
                                __global ulong *children) {
    BEGIN_KERNEL;
    for (uint child = GROUP; child < task_count; child += GROUPS) {
        const Task task = tasks[child];
        __global const ulong *item = bitmaps + (ulong)task.item * task.length;
        FOR_LANES(word, 0, task.length)
            children[child * task.length + word] = store[task.start + word] & item[word];
    }
}

// Writes each child's list, in any order, from `ends[child]` on, and moves that mark past it.
__kernel void intersect_lists(__global const uint *tid_value, __global const uint *tid_index,
                              __global const ulong *bitmaps, uint first_dense, uint words,
                              __global const uint *store, __global const Task *tasks,
                              uint task_count, __global uint *children, __global uint *ends) {
    BEGIN_KERNEL;
    SHARED uint end;
    const Vertical data = {tid_value, tid_index, bitmaps, first_dense, words};
    for (uint child = GROUP; child < task_count; child += GROUPS) {
        const Task task = tasks[child];
        if (IS_LEADER) end = ends[child];
        lanes_sync();
        FOR_LANES(entry, task.start, task.start + task.length) {
            const uint row = store[entry];
            if (occurs(data, task.item, row)) children[lanes_add(&end, 1)] = row;
        }
        lanes_sync();
        if (IS_LEADER) ends[child] = end;
    }
}
