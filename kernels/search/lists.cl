// Nodes over sparse data. Each row is a list of ascending entries that ends in zero, and each child
// knows where it occurs, so a visit reads only the rows that hold the child.
//
// Those rows are copied into one strip. Every later pass is then a flat loop over the strip, with
// no branch per row.

#include "marks.cl"
#include "table.cl"

#define ENTRIES_AT_ONCE 16
#define ROWS_AT_ONCE 32  // that are copied and counted while the next ones are being fetched
#define MARKED_ROWS 128  // two words, since a batch may reach into the next
#define END_OF_ROW 0x80000000u  // in place of a zero that must not be dropped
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

// Counts the entries from `first` to `stop`, which begin with `row`.
INLINE void count_entries(const Memory *memory, __global const Entry *strip, size_t first,
                          size_t stop, __global const Occurrence *row) {
    __global Counter *counters = memory->counters;
    for (size_t position = first, batch[BATCH]; position < stop; position += BATCH) {
        load_batch(batch, strip + position);
        FOR_BATCH(index) {
            counters[batch[index]] += counter_step(weight_of(row));
            row += WEIGHTED && !batch[index];
        }
    }
}

// Copies the node's rows into its strip, and counts their entries. Returns whether they fit. If
// not, it leaves a strip too long to be accepted, and the host makes the workers anew.
INLINE bool gather_rows(const Job *job, const Memory *memory, Node *node) {
    __global const Entry *lists = (__global const Entry *)at(memory, node->parent.rows);
    __global const Occurrence *occurrences = occurrences_of(memory, node);
    __global Entry *strip = strip_of(memory, node);
    const size_t room = (job->arena_bytes - node->parent.top) / sizeof(Entry);
    const size_t rows = node->item.extra, longest = job->longest_row + ENTRIES_AT_ONCE;
    size_t end = 0;
    for (size_t first = 0; first < rows; first += ROWS_AT_ONCE) {
        const size_t counted = end, stop = min(first + ROWS_AT_ONCE, rows);
        for (size_t row = first; row < stop; row++) {
            if (end + longest >= room) {
                node->strip_entries = (uint)room + 1;
                return false;
            }
#if X86
            __global const Entry *later = lists + occurrences[row + ROWS_AT_ONCE].position;
            fetch_ahead(later);
            const bool are_long = 2 * counted > first * ENTRIES_AT_ONCE;  // the rows so far
            fetch_ahead(later + (1 + are_long) * ENTRIES_AT_ONCE - 1);
#endif
            end += copy_row(strip + end, lists + occurrences[row].position);
        }
        pad_batch(strip + end);
        count_entries(memory, strip, counted, end, occurrences + first);
    }
    memory->counters[0] = 0;  // it counted the ends of rows
    node->strip_entries = (uint)end;
    return true;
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
INLINE void take_frequent(const Job *job, const Memory *memory, Node *node) {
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
    __global Counter *renumbered = memory->counters;
    const size_t entries = node->strip_entries;
    size_t end = 0;
    renumbered[0] = END_OF_ROW;
    for (size_t position = 0, batch[BATCH]; position < entries; position += BATCH) {
        FOR_BATCH(index) batch[index] = (uint)renumbered[strip[position + index]];
        END_OF_STEP;
        FOR_BATCH(index) {
            strip[end] = (Entry)(batch[index] & ~END_OF_ROW);
            end += batch[index] != 0;
        }
    }
    renumbered[0] = 0;
    end -= -entries % BATCH;  // the padding
    pad_batch(strip + end);
    return (uint)end;
}

// A child occurs at the rest of its row, or at the whole row where witnesses matter. Occurrences
// that are of no use go to a spare place, where the next one overwrites them.
INLINE void fill_occurrences_of(const Memory *memory, const Node *node, size_t entries,
                                bool whole_rows) {
    __global const Entry *strip = strip_of(memory, node);
    __global const Occurrence *row = occurrences_of(memory, node);
    __global Occurrence *occurrences = (__global Occurrence *)at(memory, node->frame.selection);
    __global Column *columns = own_columns(memory, node);
    __global uint *cursors = memory->keys;  // by entry
    const uint witnesses = node->frame.witnesses, width = node->frame.width;
    for (uint entry = 0; entry <= width; entry++)
        cursors[entry] = entry > witnesses ? columns[entry - 1].first : 0;
    for (size_t position = 0, row_start = 0, places[BATCH]; position < entries; position += BATCH) {
        load_batch(places, strip + position);
        FOR_BATCH(index) {
            const size_t entry = places[index], place = places[index] = cursors[entry];
            const bool has_rest = (entry != 0) & (strip[position + index + 1] != 0);
            cursors[entry] = place + (whole_rows ? entry > witnesses : has_rest);
        }
        END_OF_STEP;
        FOR_BATCH(index) {
            const size_t next = position + index + 1;
            occurrences[places[index]] =
                occurrence_at(whole_rows ? row_start : next, weight_of(row));
            row += WEIGHTED && !strip[next - 1];
            row_start = strip[next - 1] ? row_start : next;
        }
    }
    for (uint column = witnesses; column < width; column++)
        columns[column].extra = cursors[column + 1] - columns[column].first;
}

INLINE void fill_occurrences(const Job *job, const Memory *memory, const Node *node, uint entries) {
    if (is_condensed(&job->query)) fill_occurrences_of(memory, node, entries, true);
    else fill_occurrences_of(memory, node, entries, false);
}

// The words of the node's planes and columns. Their marks lie after them until they are filled.
INLINE size_t bitmap_words(const Job *job, const Frame *frame) {
    return (size_t)frame->words * (planes_of(&job->query) + frame->width);
}

// The counters map each entry to its marks. The first marks are for all entries that are dropped.
INLINE void fill_bitmaps(const Job *job, const Memory *memory, const Node *node) {
    __global const Entry *strip = strip_of(memory, node);
    __global const Occurrence *rows = occurrences_of(memory, node);
    __global ulong *bitmaps = (__global ulong *)(memory->arena + node->frame.rows);
    __global uchar *marks = (__global uchar *)(bitmaps + bitmap_words(job, &node->frame));
    const size_t words = node->frame.words, width = node->frame.width;
    for (uint plane = 0; plane < planes_of(&job->query); plane++, bitmaps += words) {
        for (size_t word = 0; word < words; word++) bitmaps[word] = 0;
        for (uint row = 0; row < node->item.extra; row++)
            bitmaps[row / 64] |= (ulong)(weight_of(rows + row) >> plane & 1) << row % 64;
    }
    fill_cells((__global uint *)(marks + MARKED_ROWS), width * MARKED_ROWS / 4 - 1, 0);
    for (size_t word = 0, position = 0, row = 0, batch[BATCH]; word < words; word++) {
        for (; position < node->strip_entries && row / 64 == word; position += BATCH) {
            FOR_BATCH(index) {
                const size_t entry = strip[position + index];
                batch[index] = (uint)memory->counters[entry] + row % MARKED_ROWS;
                row += !entry;
            }
            END_OF_STEP;
            FOR_BATCH(index) marks[batch[index]] = 255;
        }
        for (size_t column = 0; column < width; column++)
            bitmaps[column * words + word] =
                take_marks(marks + (column + 1) * MARKED_ROWS + 64 * word % MARKED_ROWS);
    }
}

// The counters map each entry to its bit. The sums lie after the table until they are in.
INLINE void tabulate_strip(const Job *job, const Memory *memory, Node *node) {
    __global const Entry *strip = strip_of(memory, node);
    __global const Occurrence *rows = occurrences_of(memory, node);
    __global const Counter *bits = memory->counters;
    const Table table = table_of(job, memory, &node->frame);
    __global uint *sums = table.counts + table_bytes(job, &node->frame, node->frame.table_bits) / 4;
    // A running sum needs no branch at the end of a row. A pattern is the difference of two.
    const size_t entries = node->strip_entries, patterns = node->item.extra;
    uint sum = 0;
#pragma unroll 4
    for (size_t position = 0, row = 0; position < entries; position++) {
        const size_t entry = strip[position];
        sums[row] = sum += (uint)bits[entry];
        row += !entry;
    }
    clear_table(table, node->frame.width);
    for (size_t row = 0, before = 0; row < patterns; before = sums[row++])
        add_pattern(table, sums[row] - (uint)before, weight_of(rows + row));
    close_table(job, node, table);
}
