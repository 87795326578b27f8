// From baskets of codes to the root of the sweep, a lane for each entry, however long its basket.
//
// A launch takes a window of baskets. `offsets` are those of the whole database, while `codes`
// starts at the window's first basket. The host passes the same first four arguments to all three
// kernels, and has cleared what they write to.

#include "sweep_lists.cl"

#define RARE UINT_MAX  // the column of an item that has none

// Within a window, the low halves of the offsets are enough.
INLINE Ranges entries_of(__global const long *offsets, uint rows) {
    return (Ranges){(__global const uint *)offsets, 2, (uint)offsets[0], rows,
                    (uint)(offsets[rows] - offsets[0])};
}

__kernel void count_entries(__global const int *codes, __global const long *offsets,
                            uint rows_before, uint rows, __global uint *counters) {
    const Ranges entries = entries_of(offsets, rows);
    FOR_ITEMS(entry, entries.parts) atomic_inc(counters + codes[entry]);
}

__kernel void pack_entries(__global const int *codes, __global const long *offsets,
                           uint rows_before, uint rows, __global const uint *column_of_code,
                           __global const Frame *root, __global uint *halves) {
    const Ranges entries = entries_of(offsets, rows);
    FOR_PARTS(entry, entries) {
        const uint column = column_of_code[codes[entry.number]], row = rows_before + entry.owner;
        if (column != RARE)
            atomic_or(halves + 2ul * column * root->shape.words + row / 32, 1u << row % 32);
    }
}

// Each list has room for its whole basket, so its place is known without counting.
__kernel void list_entries(__global const int *codes, __global const long *offsets,
                           uint rows_before, uint rows, __global const uint *column_of_code,
                           __global Frame *root, __global uint *lists) {
    const Ranges entries = entries_of(offsets, rows);
    FOR_PARTS(entry, entries) {
        const uint column = column_of_code[codes[entry.number]];
        if (column == RARE) continue;
        const uint start = (uint)offsets[entry.owner] + rows_before + entry.owner;
        lists[start + 1 + atomic_inc(lists + start)] = column;
        note_occurrence(lists, columns_of(root) + column, start);
    }
}
