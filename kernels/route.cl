// Deals rows of ascending ranks to the groups that need them (gpufpm/scale/routing.py).
//
// A row sends one stretch to each group that owns any of its ranks: from the first such rank to
// the row's end, or the whole row. An owner of -1 gets nothing.
//
// Work-item w takes the `share` rows from w * share, and has a cursor for each group. The host
// sums what `measure_stretches` adds up into the positions at which `copy_stretches` writes.
// Any group size.

#include "lanes.cl"

#if RANK_BYTES == 1
typedef char Rank;
#elif RANK_BYTES == 2
typedef short Rank;
#else
typedef int Rank;
#endif

typedef struct {
    long rows, ranks;
} Cursor;

// Without `lengths` and `copies`, only the cursors move.
INLINE void deal_rows(__global const Rank *restrict ranks, __global const long *restrict offsets,
                      uint rows, uint share, __global const int *restrict owners, uint groups,
                      uint whole, __global Cursor *restrict cursors, bool copying,
                      __global Rank *restrict lengths, __global Rank *restrict copies) {
    const ulong first_row = (ulong)get_global_id(0) * share;
    const ulong stop_row = min(first_row + share, (ulong)rows);
    for (ulong row = first_row; row < stop_row; row++) {
        const long row_start = offsets[row], row_stop = offsets[row + 1];
        int previous = -1;
        for (long entry = row_start; entry < row_stop; entry++) {
            const int owner = owners[(int)ranks[entry]];
            if (owner <= previous) continue;
            previous = owner;
            __global Cursor *cursor = cursors + get_global_id(0) * groups + owner;
            const long start = whole ? row_start : entry, length = row_stop - start;
            if (copying) {
                lengths[cursor->rows] = (Rank)length;
                __global Rank *copy = copies + cursor->ranks;
                for (long index = 0; index < length; index++) copy[index] = ranks[start + index];
            }
            cursor->rows += 1;
            cursor->ranks += length;
        }
    }
}

__kernel void measure_stretches(__global const Rank *ranks, __global const long *offsets, uint rows,
                                uint share, __global const int *owners, uint groups, uint whole,
                                __global Cursor *cursors) {
    BEGIN_KERNEL;
    deal_rows(ranks, offsets, rows, share, owners, groups, whole, cursors, false, 0, 0);
}

__kernel void copy_stretches(__global const Rank *ranks, __global const long *offsets, uint rows,
                             uint share, __global const int *owners, uint groups, uint whole,
                             __global Cursor *cursors, __global Rank *lengths,
                             __global Rank *copies) {
    BEGIN_KERNEL;
    deal_rows(ranks, offsets, rows, share, owners, groups, whole, cursors, true, lengths, copies);
}
