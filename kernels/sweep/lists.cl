// The stages of the sweep for visits whose parent has lists.
//
// A list is a row's length, then its columns in any order. A row's weight comes before its list.
// Each child has a run of occurrences: the places of the lists that hold it. So a visit reads only
// its own rows.

#include "state.cl"

#define NO_OCCURRENCES UINT_MAX

// The entries that a visit reads at most.
INLINE ulong most_entries(const Sweep *sweep, const Parent *parent) {
    return (ulong)parent->item.extra * min(sweep->longest_row, parent->shape.width);
}

// A visit has a cell for each column or, if it can meet far fewer, a hash table.
INLINE uint cells_for_lists(const Sweep *sweep, const Parent *parent) {
    return min((ulong)(parent->shape.width - parent->first), 2 * most_entries(sweep, parent));
}

typedef struct {
    __global Cell *cells;
    uint size, first;
    bool hashed;
} Counters;

INLINE Counters counters_of(const Sweep *sweep, uint visit, const Parent *parent) {
    const uint size = amount_of(sweep, CELLS, visit);
    return (Counters){sweep->cells + place_in(sweep, CELLS, visit), size, parent->first,
                      size < parent->shape.width - parent->first};
}

// Once a column is counted, its cell can be found without `claiming` one.
INLINE __global Cell *cell_of(Counters counters, uint column, bool claiming) {
    if (!counters.hashed) return counters.cells + (column - counters.first);
    const uint golden_ratio = 0x9E3779B9u;
    for (uint slot = mul_hi(column * golden_ratio, counters.size);;) {
        __global Cell *cell = counters.cells + slot;
        const uint entry = claiming ? atomic_cmpxchg(&cell->entry, 0u, column + 1) : cell->entry;
        if (entry == column + 1 || !entry) return cell;
        slot = slot + 1 < counters.size ? slot + 1 : 0;
    }
}

INLINE __global const uint *list_of(const Parent *parent, uint occurrence) {
    __global const uint *lists = (__global const uint *)parent->rows;
    return lists + lists[parent->item.first + occurrence];
}

// The visit's own column for one of the parent's, plus one; or zero if it was not kept.
INLINE uint renumbered(Counters counters, uint column) {
    return column >= counters.first ? cell_of(counters, column, false)->count : 0;
}

INLINE void note_occurrence(__global uint *lists, __global Column *column, uint list) {
    if (column->first != NO_OCCURRENCES) lists[column->first + atomic_inc(&column->extra)] = list;
}

__kernel void count_rows(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Ranges rows = ranges_of(sweep, ROWS);
    FOR_PARTS(row, rows) {
        const Parent parent = parent_of(sweep, visits[row.owner].task);
        const Counters counters = counters_of(sweep, row.owner, &parent);
        __global const uint *list = list_of(&parent, row.index);
        for (uint position = list[0]; position; position--) {
            if (list[position] < parent.first) continue;
            __global Cell *cell = cell_of(counters, list[position], true);
            atomic_add(&cell->count, WEIGHTED ? list[-1] : 1);
#if WEIGHTED
            atomic_inc(&cell->rows);
#endif
        }
    }
}

INLINE void mark_row(Counters counters, __global const uint *list, uint row, uint planes,
                     size_t words, __global ulong *bitmaps) {
    __global uint *halves = (__global uint *)bitmaps + row / 32;
    for (uint plane = 0; plane < planes; plane++, halves += 2 * words)
        if (list[-1] >> plane & 1) atomic_or(halves, 1u << row % 32);
    for (uint position = list[0]; position; position--) {
        const uint entry = renumbered(counters, list[position]);
        if (entry) atomic_or(halves + 2 * words * (entry - 1), 1u << row % 32);
    }
}

INLINE void relist_row(const Sweep *sweep, uint visit, Counters counters,
                       __global const uint *list) {
    uint length = 0;
    for (uint position = list[0]; position; position--)
        length += renumbered(counters, list[position]) != 0;
    if (length < 2) return;  // it adds to no count of two columns
    __global const Frame *frame = own_frame(sweep, visit);
    __global uint *lists = (__global uint *)(sweep->target + frame->rows);
    const uint start = atomic_add(&sweep->visits[visit].cursor, WEIGHTED + 1 + length) + WEIGHTED;
    if (WEIGHTED) lists[start - 1] = list[-1];
    lists[start] = length;
    for (uint position = list[0]; length; position--) {
        const uint entry = renumbered(counters, list[position]);
        if (!entry) continue;
        lists[start + length--] = entry - 1;
        note_occurrence(lists, columns_of(frame) + entry - 1, start);
    }
}

// Writes each row of a visit into its frame, as bits or as a shorter list.
__kernel void fill_rows(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Ranges rows = ranges_of(sweep, ROWS);
    FOR_PARTS(row, rows) {
        __global const Visit *visit = visits + row.owner;
        if (!has_frame(visit) || visit->census.build < BUILD_BITMAPS) continue;
        const Parent parent = parent_of(sweep, visit->task);
        const Counters counters = counters_of(sweep, row.owner, &parent);
        __global const uint *list = list_of(&parent, row.index);
        const uint planes = planes_of(&sweep->query);
        __global ulong *bitmaps = target + own_frame(sweep, row.owner)->rows;
        if (visit->words) mark_row(counters, list, row.index, planes, visit->words, bitmaps);
        else relist_row(sweep, row.owner, counters, list);
    }
}
