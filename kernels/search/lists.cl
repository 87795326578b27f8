// Nodes over sparse data. Each row is a list of ascending entries that ends in zero, and each child
// knows where it occurs, so a visit reads only the rows that hold the child.
//
// Those rows are copied into one strip. Every later pass is then a flat loop over the strip, with
// no branch per row.

#include "table.cl"

#define ENTRIES_AT_ONCE 16
#define COUNTERS_PER_ENTRY (X86 ? 12 : 1)  // that a scan passes in the time of one entry

INLINE __global Entry *strip_of(const Memory *memory, const Node *node) {
    return (__global Entry *)(memory->arena + node->parent.top);
}

// One for each row of the strip.
INLINE __global const Occurrence *occurrences_of(const Memory *memory, const Node *node) {
    return (__global const Occurrence *)at(memory, node->parent.selection) + node->item.first;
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

// Returns whether the rows fit. If not, it leaves a strip too long to be accepted.
INLINE bool gather_rows(const Job *job, const Memory *memory, Node *node) {
    __global const Entry *rows = (__global const Entry *)at(memory, node->parent.rows);
    __global const Occurrence *occurrences = occurrences_of(memory, node);
    __global Entry *strip = strip_of(memory, node);
    const ulong room = (job->arena_bytes - node->parent.top) / sizeof(Entry);
    uint end = 0;
    for (uint row = 0; row < node->item.extra; row++) {
        if (end + (ulong)job->longest_row + ENTRIES_AT_ONCE >= room) {
            node->strip_entries = (uint)room + 1;
            return false;
        }
#if X86
        __builtin_prefetch((const void *)(ulong)(rows + occurrences[row + 12].position));
#endif
        end += copy_row(strip + end, rows + occurrences[row].position);
    }
    node->strip_entries = end;
    return true;
}

INLINE void count_strip(const Memory *memory, const Node *node) {
    __global const Entry *strip = strip_of(memory, node);
    __global Counter *counters = memory->counters;
    __global const Occurrence *row = occurrences_of(memory, node);
    for (size_t position = 0; position < node->strip_entries; position++) {
        counters[strip[position]] += counter_step(weight_of(row));
        row += WEIGHTED && !strip[position];
    }
    counters[0] = 0;  // it counted the ends of rows
}

// A short strip names the few counters that it touched; otherwise it is quicker to scan them all.
INLINE bool scans_counters(const Node *node) {
    return (node->parent.width - node->first) / COUNTERS_PER_ENTRY <= node->strip_entries;
}

INLINE Candidate counted(uint column, Counter counter) {
    return CANDIDATE(column, (uint)counter, (ulong)counter >> 32);
}

// A bit for each of COUNTERS_AT_ONCE counters.
INLINE ulong flag_frequent(const Job *job, __global const Counter *counters) {
    ulong flags = 0;
#if X86
    typedef Counter Counters __attribute__((ext_vector_type(16), aligned(4)));
    typedef char Bytes __attribute__((vector_size(16)));
    for (uint first = 0; first < COUNTERS_AT_ONCE; first += 16) {
        const Counters whole = *(__global const Counters *)(counters + first);
        const Cells counts = __builtin_convertvector(whole, Cells);
        const char16 frequent = __builtin_convertvector(counts >= job->query.min_count, char16);
        flags |= (ulong)__builtin_ia32_pmovmskb128((Bytes)frequent) << first;
    }
#else
    for (uint index = 0; index < COUNTERS_AT_ONCE; index++)
        flags |= (ulong)((uint)counters[index] >= job->query.min_count) << index;
#endif
    return flags;
}

// Empties the counters, and keeps the frequent columns.
INLINE void sift_counters(const Job *job, const Memory *memory, Node *node) {
    __global Counter *counters = memory->counters;
    if (scans_counters(node)) {
        for (uint first = node->first; first < node->parent.width; first += COUNTERS_AT_ONCE) {
            __global Counter *block = counters + first + 1;
            for (ulong flags = flag_frequent(job, block); flags; flags &= flags - 1) {
                const uint index = lowest_bit(flags);
                memory->found[node->found++] = counted(first + index, block[index]);
            }
            for (uint index = 0; index < COUNTERS_AT_ONCE; index++) block[index] = 0;
        }
        return;
    }
    __global const Entry *strip = strip_of(memory, node);
    for (size_t position = 0; position < node->strip_entries; position++) {
        const uint entry = strip[position];
        const Candidate seen = counted(entry - 1, counters[entry]);
        counters[entry] = 0;
        APPEND(memory->found, node->found, seen, seen.count >= job->query.min_count);
    }
}

INLINE void file_found(const Job *job, const Memory *memory, Node *node) {
    for (uint index = 0; index < node->found; index++) {
        const Candidate seen = memory->found[index];
        if (seen.column > node->column) {
            file_later(job, memory, node, seen);
            node->census.child_entries += seen.count < node->item.count ? ROWS_OF(seen) : 0;
        } else if (seen.column < node->column) {
            file_earlier(job, memory, node, seen);
            node->census.witness_entries += ROWS_OF(seen);
        }
    }
}

// Rewrites the strip in the node's own columns, to which the counters now map the parent's.
// Returns its new length.
INLINE uint renumber_strip(const Memory *memory, const Node *node) {
    __global Entry *strip = strip_of(memory, node);
    __global const Counter *renumbered = memory->counters;
    size_t end = 0;
    for (size_t position = 0; position < node->strip_entries; position++) {
        const uint old = strip[position], entry = renumbered[old];
        strip[end] = (Entry)entry;
        end += (entry != 0) | (old == 0);
    }
    return (uint)end;
}

// A child occurs at the rest of its row, or at the whole row where witnesses matter.
INLINE void fill_occurrences(const Job *job, const Memory *memory, const Node *node, uint entries) {
    __global const Entry *strip = strip_of(memory, node);
    __global const Occurrence *row = occurrences_of(memory, node);
    __global Occurrence *occurrences = (__global Occurrence *)at(memory, node->frame.selection);
    __global Column *columns = own_columns(memory, node);
    const uint witnesses = node->frame.witnesses;
    const bool whole_rows = is_condensed(&job->query);
    uint row_start = 0;
    for (uint position = 0; position + 1 < entries; position++) {
        const uint entry = strip[position];
        const uint useful = (entry > witnesses) & (whole_rows | (strip[position + 1] != 0));
        __global Column *column = columns + entry - 1;
        const uint index = column->first + column->extra;  // a spare place takes the useless ones
        column->extra += useful;
        occurrences[index] = occurrence_at(whole_rows ? row_start : position + 1, weight_of(row));
        row += WEIGHTED && !entry;
        row_start = entry ? row_start : position + 1;
    }
}

// The planes, a spare bitmap and the columns.
INLINE uint bitmaps_for(const Job *job, uint columns) {
    return planes_of(&job->query) + 1 + columns;
}

// The ends of rows set bits in a spare bitmap, which follows the planes.
INLINE void fill_bitmaps(const Job *job, const Memory *memory, const Node *node, uint entries) {
    __global const Entry *strip = strip_of(memory, node);
    __global const Occurrence *rows = occurrences_of(memory, node);
    __global ulong *bitmaps = (__global ulong *)(memory->arena + node->frame.rows);
    const size_t words = node->frame.words;
    for (size_t word = 0; word < words * bitmaps_for(job, node->frame.width); word++)
        bitmaps[word] = 0;
    for (uint plane = 0; plane < planes_of(&job->query); plane++, bitmaps += words)
        for (uint row = 0; row < node->item.extra; row++)
            bitmaps[row / 64] |= (ulong)(weight_of(rows + row) >> plane & 1) << row % 64;
    uint row = 0;
    for (size_t position = 0; position < entries; position++) {
        const uint entry = strip[position];
        bitmaps[entry * words + row / 64] |= 1ul << row % 64;
        row += entry == 0;
    }
}

// The counters map each entry to its bit. The patterns lie after the table until they are in.
INLINE void tabulate_strip(const Job *job, const Memory *memory, Node *node) {
    __global const Entry *strip = strip_of(memory, node);
    __global const Occurrence *rows = occurrences_of(memory, node);
    __global const Counter *bits = memory->counters;
    const Table table = table_of(job, memory, &node->frame);
    __global uint *patterns = table.counts + table_bytes(job, node->frame.table_bits) / 4;
    uint pattern = 0;
    for (size_t position = 0, row = 0; position < node->strip_entries; position++) {
        const uint entry = strip[position];
        patterns[row] = pattern;
        row += !entry;
        pattern = entry ? pattern | (uint)bits[entry] : 0;
    }
    clear_table(table, node->frame.width);
    for (size_t row = 0; row < node->item.extra; row++)
        add_pattern(table, patterns[row], weight_of(rows + row));
    close_table(job, node, table);
}
