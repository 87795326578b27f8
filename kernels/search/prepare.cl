// From baskets of codes to the root of the search: count the items, then pack or list the rows.
//
// A launch takes a window of baskets, and each work-item an equal run of them.

#include "../rank_sort.cl"
#include "state.cl"

INLINE uint share_start(uint group, uint total) { return (ulong)total * group / get_num_groups(0); }

// Each work-item has counters of its own. The last of them takes the number of baskets.
__kernel void count_items(WINDOW_PARAMETERS, __global Counter *counters, uint stride) {
    BEGIN_KERNEL;
    const uint first_row = share_start(GROUP, rows), stop_row = share_start(GROUP + 1, rows);
    const uint first = offsets[first_row] - offsets[0], stop = offsets[stop_row] - offsets[0];
    counters += (ulong)GROUP * stride;
#if WEIGHTED
    for (uint row = first_row, index = first; index < stop; row++)
        for (const uint end = offsets[row + 1] - offsets[0]; index < end; index++)
            counters[codes[index]] += counter_step(weights[row]);
#else
    for (uint index = first; index < stop; index++) counters[codes[index]]++;
#endif
    counters[stride - 1] += stop_row - first_row;
}

// Fills the window's words of every bitmap. `bitmap_starts` sends rare items to spare bitmaps.
__kernel void pack_rows(WINDOW_PARAMETERS, __global const uint *bitmap_starts,
                        __global ulong *bitmaps, uint bitmap_count, uint planes, uint words,
                        uint all_rows) {
    BEGIN_KERNEL;
    const uint first_word = rows_before / 64;
    const uint window_words = rows_before + rows == all_rows ? words - first_word : rows / 64;
    const uint first = share_start(GROUP, window_words);
    const uint stop = share_start(GROUP + 1, window_words);
    bitmaps += first_word;
    for (uint bitmap = 0; bitmap < bitmap_count; bitmap++)
        for (uint word = first; word < stop; word++) bitmaps[(ulong)bitmap * words + word] = 0;
    for (uint row = 64 * first; row < min(64 * stop, rows); row++) {
        const uint row_first = offsets[row] - offsets[0], row_stop = offsets[row + 1] - offsets[0];
        __global ulong *words_of_row = bitmaps + row / 64;
        for (uint index = row_first; index < row_stop; index++)
            words_of_row[bitmap_starts[codes[index]]] |= 1ul << row % 64;
        for (size_t plane = 0; WEIGHTED && plane < planes; plane++)
            words_of_row[plane * words] |= (ulong)(weights[row] >> plane & 1) << row % 64;
    }
}

// Writes each basket as a list of ascending entries, and notes where each task's item occurs.
// `cursors` says where the next occurrence of each entry goes and, at zero, the next list.
__kernel void list_rows(WINDOW_PARAMETERS, __global const Entry *entry_of_code,
                        __global uint *cursors, uint stride, __global const uchar *is_task,
                        __global uint *scratch, uint scratch_places, __global uchar *root,
                        ulong occurrences_at, uint whole_rows) {
    BEGIN_KERNEL;
    __global Entry *lists = (__global Entry *)root;
    __global Occurrence *occurrences = (__global Occurrence *)(root + occurrences_at);
    __global uint *keys = scratch + 2ul * GROUP * scratch_places, *places = keys + scratch_places;
    cursors += (ulong)GROUP * stride;
    const uint stop_row = share_start(GROUP + 1, rows);
    for (uint row = share_start(GROUP, rows); row < stop_row; row++) {
        const uint row_first = offsets[row] - offsets[0], row_stop = offsets[row + 1] - offsets[0];
        uint kept = 0;
        for (uint index = row_first; index < row_stop; index++) {
            const uint entry = entry_of_code[codes[index]];
            APPEND(keys, kept, entry, entry != 0);
        }
        const uint start = cursors[0];
        cursors[0] += kept + 1;
        sort_keys(keys, kept, places);
        const uint weight = WEIGHTED ? weights[row] : 1;
        for (uint index = 0; index < kept; index++) {
            const uint entry = keys[index], position = start + places[index];
            lists[position] = (Entry)entry;
            const uint rest = whole_rows ? start : position + 1;
            if (is_task[entry]) occurrences[cursors[entry]++] = occurrence_at(rest, weight);
        }
        lists[start + kept] = 0;
    }
}
