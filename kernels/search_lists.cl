// Nodes over sparse data. Each row is a list of ascending entries that ends in zero, and each child
// knows where it occurs, so a visit reads only the rows that hold the child.
//
// Each lane copies its share of those rows into one strip. Every later pass is then a flat loop
// over the strip, with no branch per row.

#include "search_state.cl"

#define ENTRIES_AT_ONCE 16

typedef struct {
    uint begin, end;  // entries from the start of the strip
    uint first_row;
} Piece;

INLINE __global Entry *strip_of(const Memory *memory, SHARED const Node *node) {
    return (__global Entry *)(memory->arena + node->parent.top);
}

// Copies a row with its closing zero and returns that length. It may write ENTRIES_AT_ONCE more.
INLINE uint copy_row(__global Entry *target, __global const Entry *row) {
#if X86
    typedef Entry Entries __attribute__((ext_vector_type(ENTRIES_AT_ONCE), aligned(2)));
    typedef char Bytes __attribute__((vector_size(16)));
    for (uint length = 0;; length += ENTRIES_AT_ONCE) {
        const Entries entries = *(__global const Entries *)(row + length);
        *(__global Entries *)(target + length) = entries;
        const char16 ends = __builtin_convertvector(entries == (Entry)0, char16);
        const uint end_bits = __builtin_ia32_pmovmskb128((Bytes)ends);
        if (end_bits) return length + __builtin_ctz(end_bits) + 1;
    }
#else
    uint length = 0;
    while ((target[length] = row[length])) length++;
    return length + 1;
#endif
}

// Gathers this lane's rows. Past the arena's end it stops, with a strip too long to be accepted.
INLINE Piece gather_rows(const Job *job, const Memory *memory, SHARED Node *node) {
    __global const Entry *rows = (__global const Entry *)at(memory, node->parent.rows);
    __global const uint *occurrences =
        (__global const uint *)at(memory, node->parent.selection) + node->item.first;
    __global Entry *strip = strip_of(memory, node);
    const ulong room = (job->arena_bytes - node->parent.top) / sizeof(Entry);
    const uint share = (node->item.extra + LANES - 1) / LANES;
    Piece piece = {0, 0, min(LANE * share, node->item.extra)};
    const uint stop_row = min(piece.first_row + share, node->item.extra);
#if GPU_SHAPE
    uint length = stop_row - piece.first_row;
    for (uint row = piece.first_row; row < stop_row; row++)
        for (uint position = occurrences[row]; rows[position]; position++) length++;
    piece.begin = piece.end = lanes_add(&node->strip_entries, length);
    if (piece.begin + (ulong)length > room) return piece;
#endif
    for (uint row = piece.first_row; row < stop_row; row++) {
#if !GPU_SHAPE
        if (piece.end + (ulong)job->longest_row + ENTRIES_AT_ONCE >= room) {
            node->strip_entries = (uint)room + 1;
            return piece;
        }
#endif
#if X86
        __builtin_prefetch((const void *)(ulong)(rows + occurrences[row + 12]));
#endif
        piece.end += copy_row(strip + piece.end, rows + occurrences[row]);
    }
#if !GPU_SHAPE
    node->strip_entries = piece.end;
#endif
    return piece;
}

INLINE void count_entries(const Memory *memory, SHARED const Node *node, Piece piece) {
    __global const Entry *strip = strip_of(memory, node);
    __global uint *counters = memory->counters;
    for (size_t position = piece.begin; position < piece.end; position++)
        lanes_add_global(counters + strip[position], 1);
}

// A short strip names the few counters that it touched; otherwise it is quicker to scan them all.
INLINE bool scans_counters(SHARED const Node *node) {
    return node->parent.words || node->parent.width - node->first <= node->strip_entries;
}

// Empties the counters, and keeps the frequent columns.
INLINE void sift_counters(const Job *job, const Memory *memory, SHARED Node *node, Piece piece) {
    __global uint *counters = memory->counters;
    if (scans_counters(node)) {
        FOR_LANES(column, node->first, node->parent.width) {
            const Candidate seen = {column, counters[column + 1]};
            counters[column + 1] = 0;
            LANES_APPEND(memory->found, &node->found, seen, seen.count >= job->min_count);
        }
        return;
    }
    __global const Entry *strip = strip_of(memory, node);
    for (size_t position = piece.begin; position < piece.end; position++) {
        const uint entry = strip[position];
        const Candidate seen = {entry - 1, lanes_take_global(counters + entry)};
        LANES_APPEND(memory->found, &node->found, seen, seen.count >= job->min_count);
    }
}

INLINE void file_found(const Job *job, const Memory *memory, SHARED Node *node) {
    FOR_LANES(index, 0, node->found) {
        const Candidate seen = memory->found[index];
        if (seen.column > node->column) {
            file_later(job, memory, node, seen);
            lanes_add(&node->child_entries, seen.count < node->item.count ? seen.count : 0);
        } else if (seen.column < node->column) {
            file_earlier(job, memory, node, seen);
            lanes_add(&node->witness_entries, seen.count);
        }
    }
}

// Rewrites the piece in the node's own columns, to which the counters now map the parent's.
INLINE Piece renumber_entries(const Memory *memory, SHARED const Node *node, Piece piece) {
    __global Entry *strip = strip_of(memory, node);
    __global const uint *renumbered = memory->counters;
    size_t end = piece.begin;
    for (size_t position = piece.begin; position < piece.end; position++) {
        const uint old = strip[position], entry = renumbered[old];
        strip[end] = (Entry)entry;
        end += (entry != 0) | (old == 0);
    }
    piece.end = (uint)end;
    return piece;
}

// A child occurs at the rest of its row, or at the whole row where witnesses matter.
INLINE void fill_occurrences(const Job *job, const Memory *memory, SHARED const Node *node,
                             Piece piece) {
    __global const Entry *strip = strip_of(memory, node);
    __global uint *occurrences = (__global uint *)(memory->arena + node->frame.selection);
    __global Column *columns = own_columns(memory, node);
    const uint witnesses = node->frame.witnesses;
    const bool whole_rows = is_condensed(job);
    uint row_start = piece.begin;
    for (uint position = piece.begin; position + 1 < piece.end; position++) {
        const uint entry = strip[position];
        const uint useful = (entry > witnesses) & (whole_rows | (strip[position + 1] != 0));
        if (!GPU_SHAPE || useful) {  // a CPU stores the rest in spare places, to save the branch
            __global Column *column = columns + entry - 1;
            const uint index = column->first + lanes_add_global(&column->extra, useful);
            occurrences[index] = whole_rows ? row_start : position + 1;
        }
        row_start = entry ? row_start : position + 1;
    }
}

// The ends of rows set bits in a spare bitmap, which comes first.
INLINE void fill_bitmaps(const Memory *memory, SHARED const Node *node, Piece piece) {
    __global const Entry *strip = strip_of(memory, node);
    __global ulong *bitmaps = (__global ulong *)(memory->arena + node->frame.rows);
    const size_t words = node->frame.words;
    uint row = piece.first_row;
    for (size_t position = piece.begin; position < piece.end; position++) {
        const uint entry = strip[position];
        lanes_or_global(bitmaps + entry * words + row / 64, 1ul << row % 64);
        row += entry == 0;
    }
}
