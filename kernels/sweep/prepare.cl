// From baskets of codes to the root of the sweep, a lane for each entry, however long its basket.
//
// A launch takes a window of baskets. The host has cleared what it writes to.

#include "lists.cl"

#define RARE UINT_MAX  // the column of an item that has none

// Within a window, the low halves of the offsets are enough.
INLINE Ranges entries_of(__global const long *offsets, uint rows) {
    return (Ranges){(__global const uint *)offsets, 2, (uint)offsets[0], rows, 0,
                    (uint)(offsets[rows] - offsets[0])};
}

// With weights, each code has a second counter, for its rows.
__kernel void count_entries(WINDOW_PARAMETERS, __global uint *counters) {
    const Ranges entries = entries_of(offsets, rows);
#if WEIGHTED
    FOR_PARTS(entry, entries) {
        atomic_add(counters + 2ul * codes[entry.number], weights[entry.owner]);
        atomic_inc(counters + 2ul * codes[entry.number] + 1);
    }
#else
    FOR_ITEMS(entry, entries.stop) atomic_inc(counters + codes[entry]);
#endif
}

__kernel void pack_entries(WINDOW_PARAMETERS, __global const uint *column_of_code,
                           __global const Frame *root, __global uint *halves, uint planes) {
    const Ranges entries = entries_of(offsets, rows);
    const size_t stride = 2ul * root->shape.words;
    FOR_ITEMS(index, WEIGHTED ? rows : 0) {
        const uint row = rows_before + index;
        for (uint plane = 0; plane < planes; plane++)
            if (weights[index] >> plane & 1)
                atomic_or(halves + plane * stride + row / 32, 1u << row % 32);
    }
    FOR_PARTS(entry, entries) {
        const uint column = column_of_code[codes[entry.number]], row = rows_before + entry.owner;
        if (column != RARE)
            atomic_or(halves + (planes + column) * stride + row / 32, 1u << row % 32);
    }
}

// Each list has room for its whole basket, so its place is known without counting.
INLINE uint list_start(__global const long *offsets, uint rows_before, uint row) {
    return (uint)offsets[row] + (1 + WEIGHTED) * (rows_before + row) + WEIGHTED;
}

__kernel void list_entries(WINDOW_PARAMETERS, __global const uint *column_of_code,
                           __global Frame *root, __global uint *lists, uint planes) {
    FOR_ITEMS(row, planes ? rows : 0)
        lists[list_start(offsets, rows_before, row) - 1] = weights[row];
    const Ranges entries = entries_of(offsets, rows);
    FOR_PARTS(entry, entries) {
        const uint column = column_of_code[codes[entry.number]];
        if (column == RARE) continue;
        const uint start = list_start(offsets, rows_before, entry.owner);
        lists[start + 1 + atomic_inc(lists + start)] = column;
        note_occurrence(lists, columns_of(root) + column, start);
    }
}
