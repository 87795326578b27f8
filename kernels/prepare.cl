// From baskets of codes to the root of the search: count the items, then pack or list the rows.
//
// A launch takes a window of baskets, and each group an equal run of them. `offsets` are those of
// the whole database, while `codes` starts at the window's first basket. The host passes the same
// first four arguments to all three kernels.

#include "rank_sort.cl"
#include "search_state.cl"

// Each CPU group has counters of its own. The groups of a GPU share one set, through atomics.
#define PART (GPU_SHAPE ? 0ul : (ulong)GROUP)

INLINE uint share_start(uint group, uint total) { return (ulong)total * group / get_num_groups(0); }

// The counter after the last code takes the number of baskets.
__kernel void count_items(__global const int *codes, __global const long *offsets, uint rows_before,
                          uint rows, __global uint *counters, uint stride) {
    BEGIN_KERNEL;
    const uint first_row = share_start(GROUP, rows), stop_row = share_start(GROUP + 1, rows);
    const uint first = offsets[first_row] - offsets[0], stop = offsets[stop_row] - offsets[0];
    counters += PART * stride;
    FOR_LANES(index, first, stop) lanes_add_global(counters + codes[index], 1);
    if (IS_LEADER) lanes_add_global(counters + stride - 1, stop_row - first_row);
}

// Fills the window's words of every bitmap. `bitmap_starts` sends rare items to spare bitmaps.
__kernel void pack_rows(__global const int *codes, __global const long *offsets, uint rows_before,
                        uint rows, __global const uint *bitmap_starts, __global ulong *bitmaps,
                        uint bitmap_count, uint words, uint all_rows) {
    BEGIN_KERNEL;
    const uint first_word = rows_before / 64;
    const uint window_words = rows_before + rows == all_rows ? words - first_word : rows / 64;
    const uint first = share_start(GROUP, window_words);
    const uint stop = share_start(GROUP + 1, window_words);
    bitmaps += first_word;
    for (uint bitmap = 0; bitmap < bitmap_count; bitmap++)
        FOR_LANES(word, first, stop) bitmaps[(ulong)bitmap * words + word] = 0;
    lanes_sync();
    for (uint row = 64 * first; row < min(64 * stop, rows); row++) {
        const uint row_first = offsets[row] - offsets[0], row_stop = offsets[row + 1] - offsets[0];
        __global ulong *words_of_row = bitmaps + row / 64;
        FOR_LANES(index, row_first, row_stop)
            lanes_or_global(words_of_row + bitmap_starts[codes[index]], 1ul << row % 64);
    }
}

// Writes each basket as a list of ascending entries, and notes where each task's item occurs.
// `cursors` says where the next occurrence of each entry goes and, at zero, the next list.
__kernel void list_rows(__global const int *codes, __global const long *offsets, uint rows_before,
                        uint rows, __global const Entry *entry_of_code, __global uint *cursors,
                        uint stride, __global const uchar *is_task, __global uint *scratch,
                        uint scratch_places, __global uchar *root, ulong occurrences_at,
                        uint whole_rows) {
    BEGIN_KERNEL;
    __global Entry *lists = (__global Entry *)root;
    __global uint *occurrences = (__global uint *)(root + occurrences_at);
    __global uint *keys = scratch + 2ul * GROUP * scratch_places, *places = keys + scratch_places;
    cursors += PART * stride;
    SHARED uint length, kept, start;  // PoCL 7 loses a private copy of `length` at a barrier
    if (IS_LEADER) length = 0;
    lanes_sync();
    const uint stop_row = share_start(GROUP + 1, rows);
    for (uint row = share_start(GROUP, rows); row < stop_row; row++) {
        const uint row_first = offsets[row] - offsets[0], row_stop = offsets[row + 1] - offsets[0];
        FOR_LANES(index, row_first, row_stop) {
            const uint entry = entry_of_code[codes[index]];
            LANES_APPEND(keys, &length, entry, entry != 0);
        }
        lanes_sync();
        if (IS_LEADER) {
            kept = length;
            length = 0;
            start = lanes_add_global(cursors, kept + 1);
        }
        lanes_sync();
        rank_keys(keys, kept, places);
        FOR_LANES(index, 0, kept) {
            const uint entry = keys[index], position = start + places[index];
            lists[position] = (Entry)entry;
            const uint rest = whole_rows ? start : position + 1;
            if (is_task[entry]) occurrences[lanes_add_global(cursors + entry, 1)] = rest;
        }
        if (IS_LEADER) lists[start + kept] = 0;
        lanes_sync();
    }
}
