// Nodes with few children. One pass over the rows counts every subset of the children, so no node
// below reads a row. This is the table of few items in LCM and in Borgelt's miners.
//
// A row's pattern has a bit for each column that it holds, the last column lowest. A table has a
// cell for each set of children: first the rows with just those, then, summed over supersets, the
// rows with at least those. Closed sets need a second table, of the columns that all those rows
// have in common, and then no witnesses. Maximal sets gain nothing: their search skips most nodes.

#include "state.cl"

#define PATTERN_BITS 32  // bitmaps can have twice as many columns, with a second pattern
#define MOST_TABLE_BITS 20
#define CELLS_AT_ONCE 16

// Costs, roughly in cycles.
#define COST_PER_VISIT 100
#define COST_PER_WORD 10  // of the bitmaps of a node, over all that its visit does
#define COST_PER_PATTERN 3
#define COST_PER_SPREAD 3  // of one word of one column

typedef uint Cells __attribute__((ext_vector_type(CELLS_AT_ONCE), aligned(4)));
#define CELL_NUMBERS (Cells)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

typedef struct {
    __global uint *counts, *closures;  // the second is null unless sets must be closed
    __global uint *far_closures;       // for the second pattern, until the table is closed
    uint last;                         // the cell of all children
} Table;

INLINE uint cells_for(uint bits) { return max(1u << bits, (uint)CELLS_AT_ONCE); }

// For the last `bits` columns of a frame.
INLINE uint table_bytes(const Job *job, const Frame *frame, uint bits) {
    if (job->query.target != CLOSED) return 4 * cells_for(bits);
    return (frame->width > PATTERN_BITS ? 12 : 8) * cells_for(bits);
}

INLINE uint summing_cost(const Job *job, const Frame *frame, uint bits) {
    return (bits + 6) * table_bytes(job, frame, bits) / 32;
}

INLINE Table table_of(const Job *job, const Memory *memory, const Frame *frame) {
    __global uint *counts = (__global uint *)(memory->arena + frame->rows);
    const uint cells = cells_for(frame->table_bits);
    const bool closed = job->query.target == CLOSED;
    return (Table){counts, closed ? counts + cells : 0,
                   frame->width > PATTERN_BITS ? counts + 2 * cells : 0,
                   (1u << frame->table_bits) - 1};
}

// Whether a table of so many bits can stand in for the visits to all the nodes below a frame.
INLINE bool tallies_at_once(const Job *job, const Frame *frame, uint bits) {
    return job->query.report == TALLY && job->query.target <= CLOSED && !job->query.apart &&
           frame->members + bits < TALLY_SIDE;
}

// The bits of a table for all children, or zero if there can be none with so many columns.
INLINE uint table_bits_for(const Job *job, const Frame *frame, uint most_columns) {
    const uint children = frame->width - frame->witnesses;
    const bool fits = children <= MOST_TABLE_BITS && frame->width <= most_columns;
    return fits && job->query.target != MAXIMAL ? children : 0;
}

// What a table would replace.
typedef struct {
    uint depth;   // the items that were chosen on the way to its frame
    uint visits;  // to its children
    uint words;   // of their bitmaps
    float share;  // of the frame's rows that hold a typical child
} Prospect;

// The cycles that a table saves, less those of its sums. Only the children count, and their pairs
// if those would be frequent by chance: where items imply each other, the search visits few nodes
// below those, and a large table would be wasted.
INLINE float table_saving(const Job *job, const Frame *frame, uint bits, Prospect prospect) {
    const Query *query = &job->query;
    const uint visits = prospect.visits, witnesses = is_condensed(query) ? frame->width - bits : 0;
    const bool pairs = visits > 1 && query->max_len > prospect.depth + 1 &&
                       frame->count * prospect.share * prospect.share >= query->min_count;
    const uint nodes = visits + (pairs ? visits * (2 * bits - visits - 1) / 2 : 0);
    const uint per_word = (COST_PER_WORD + witnesses) * (1 + planes_of(query));
    const uint per_visit = tallies_at_once(job, frame, bits) ? COST_PER_VISIT : 0;
    return nodes * ((float)prospect.words * per_word + per_visit) - summing_cost(job, frame, bits);
}

INLINE void fill_cells(__global uint *cells, uint last, uint value) {
    for (uint first = 0; first <= last; first += CELLS_AT_ONCE)
        *(__global Cells *)(cells + first) = value;
}

INLINE void clear_table(Table table, uint width) {
    fill_cells(table.counts, table.last, 0);
    if (table.closures) fill_cells(table.closures, table.last, ~0u >> (32 - min(width, 32u)));
    if (table.far_closures) fill_cells(table.far_closures, table.last, ~0u >> (64 - width));
}

INLINE void add_pattern(Table table, uint pattern, uint weight) {
    table.counts[pattern & table.last] += weight;
    if (table.closures) table.closures[pattern & table.last] &= pattern;
}

// Turns one word of each of these bitmaps into a number for each row, the last bitmap lowest.
// Eight bitmaps at a time go into bytes, which mixes up the rows: see `spread_place`.
INLINE void spread_word(Cells *numbers, __global const ulong *word, __global const uint *firsts,
                        uint bitmaps) {
    Cells first = 0, second = 0, third = 0, fourth = 0;
    for (uint index = 0; index < bitmaps;) {
        ulong8 bytes = 0;
        do {
            const ulong8 bits = word[firsts[index++]];
            bytes = 2 * bytes | (bits >> (ulong8)(0, 1, 2, 3, 4, 5, 6, 7) & 0x0101010101010101ul);
        } while ((bitmaps - index) % 8);
        const Cells fours = __builtin_astype(bytes, Cells);
        first = first << 8 | (fours & 255);
        second = second << 8 | (fours >> 8 & 255);
        third = third << 8 | (fours >> 16 & 255);
        fourth = fourth << 8 | fours >> 24;
    }
    numbers[0] = first, numbers[1] = second, numbers[2] = third, numbers[3] = fourth;
}

INLINE uint spread_place(uint row) { return (2 * row + row / 32) % 64; }

// Each cell takes in the one that has a further bit: within vectors, then between them.
#define FOLD_SUPERSETS(cells, last, FOLD)                                                   \
    __global Cells *vectors = (__global Cells *)(cells);                                    \
    const uint size = (last) / CELLS_AT_ONCE + 1;                                           \
    for (uint index = 0; index < size; index++) {                                           \
        Cells own = vectors[index];                                                         \
        own = (CELL_NUMBERS & 1) == 0 ? own FOLD own.s1133557799bbddff : own;               \
        own = (CELL_NUMBERS & 2) == 0 ? own FOLD own.s23236767ababefef : own;               \
        own = (CELL_NUMBERS & 4) == 0 ? own FOLD own.s45674567cdefcdef : own;               \
        vectors[index] = (CELL_NUMBERS & 8) == 0 ? own FOLD own.s89abcdef89abcdef : own;    \
    }                                                                                       \
    for (uint bit = 1; bit < size; bit *= 2)                                                \
        for (uint index = bit; index < size; index = (index + 1) | bit)                     \
            vectors[index - bit] = vectors[index - bit] FOLD vectors[index]

INLINE void sum_supersets(Table table) { FOLD_SUPERSETS(table.counts, table.last, +); }

INLINE void intersect_supersets(__global uint *closures, uint last) {
    FOLD_SUPERSETS(closures, last, &);
}

// The far columns are witnesses, and so is the highest near one. Any witness has the same effect.
INLINE void merge_far_closures(Table table) {
    intersect_supersets(table.far_closures, table.last);
    for (uint cell = 0; cell <= table.last; cell++)
        table.closures[cell] |= (uint)(table.far_closures[cell] != 0) << (PATTERN_BITS - 1);
}

// Ends the table of the node's frame, whose patterns are all in.
INLINE void close_table(const Job *job, Node *node, Table table) {
    Frame *frame = &node->frame;
    frame->words = 1;  // a table is narrowed like bitmaps
    frame->selection = 0;
    node->worker.work += summing_cost(job, frame, frame->table_bits);
    sum_supersets(table);
    if (!table.closures) return;
    intersect_supersets(table.closures, table.last);
    if (table.far_closures) merge_far_closures(table);
    table.closures[0] = 0;
    frame->columns += frame->witnesses * sizeof(Column);
    frame->width -= frame->witnesses;
    frame->witnesses = 0;
}

// Counts the parent's columns in the node's rows, as `count_columns` does in bitmaps.
INLINE void count_cells(const Job *job, const Memory *memory, Node *node) {
    __global const Column *columns = parent_columns(memory, node);
    const Table table = table_of(job, memory, &node->parent);
    const uint path = node->frame.selection;
    for (uint column = node->column + 1; column < node->parent.width; column++) {
        const uint count = columns[column].extra + table.counts[path | columns[column].first];
        file_later(job, memory, node, CANDIDATE(column, count, 0));
    }
    if (!table.closures) return;
    const uint gained = table.closures[path] & ~table.closures[node->parent.selection];
    node->census.dominated = count_bits(gained) - 1 - node->census.perfect;
}

// How many of the last children are frequent all together, given that the last is.
INLINE uint suffix_in_table(const Job *job, const Memory *memory, const Node *node) {
    __global const Column *last = last_column(memory, node);
    __global const uint *counts = table_of(job, memory, &node->frame).counts;
    uint size = 1;
    for (uint cell = node->frame.selection | last->first; size < node->census.children; size++) {
        cell |= (last - size)->first;
        if (last->extra + counts[cell] < job->query.min_count) break;
    }
    return size;
}

// Whether the parent is the frame of a table, from which the node's subtree can be tallied.
INLINE bool is_tallied_at_once(const Job *job, const Node *node) {
    const uint bits = node->parent.table_bits;
    return bits && !node->parent.selection && node->worker.pending == 1 &&
           tallies_at_once(job, &node->parent, bits);
}

// Tallies the subtrees of the node and of the earlier children that the table has and that this
// worker has yet to visit. Together they are one run of cells.
INLINE void tally_table(const Job *job, const Memory *memory, Node *node) {
    const Table table = table_of(job, memory, &node->parent);
    __global const Column *columns = parent_columns(memory, node);
    __global Step *step = memory->trail + node->worker.depth;
    const uint bits = node->parent.table_bits, extra = node->item.extra;
    const uint least = max(max(job->query.min_count, job->query.least_wanted), extra) - extra;
    const uint earlier = min(step->left, node->column);
    const uint start = node->item.first, stop = start << (earlier + 1);
    step->left -= earlier;
    for (uint bit = 0; bit < bits; bit++)  // the rows with one child may have been squeezed out
        table.counts[1u << bit] = columns[bits - 1 - bit].count - extra;

    Cells by_size[MOST_TABLE_BITS - 3];  // by the bits above those of a vector
    const uint sizes = count_bits((stop - 1) / CELLS_AT_ONCE) + 1;
    for (uint size = 0; size < sizes; size++) by_size[size] = 0;
    // Signs stand in for comparisons, whose results a compiler would pack and unpack.
    const uint from = start & -CELLS_AT_ONCE;
    Cells inside = ((start - 1 - from - CELL_NUMBERS) & (from + CELL_NUMBERS - stop)) >> 31;
    for (uint first = from; first < stop; first += CELLS_AT_ONCE, inside = 1) {
        Cells found = inside & (least - 1 - *(__global const Cells *)(table.counts + first)) >> 31;
        const Cells cells = first + CELL_NUMBERS;
        if (table.closures)
            found = *(__global const Cells *)(table.closures + first) == cells ? found : (Cells)0;
        by_size[count_bits(first)] += found;
    }
    const uint members = node->parent.members;
    const uint required = is_condensed(&job->query) ? members : node->worker.depth;
    __global ulong *tally = memory->tally + required * TALLY_SIDE + members - required;
    for (uint size = 0; size < sizes; size++)
#pragma unroll
        for (uint cell = 0; cell < CELLS_AT_ONCE; cell++)
            if (cell < stop)
                tally[(size + count_bits(cell)) * TALLY_SIDE] += ((uint *)(by_size + size))[cell];
    node->left = 0;
}
