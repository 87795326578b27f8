// Nodes with few children. One pass over the rows counts every subset of the children, so no node
// below reads a row. This is the table of few items in LCM and in Borgelt's miners.
//
// A row's pattern has a bit for each column that it holds, the last column lowest. A table has a
// cell for each set of children: first the rows with just those, then, summed over supersets, the
// rows with at least those. Closed sets need a second table, of the columns that all those rows
// have in common, and then no witnesses. Maximal sets gain nothing: their search skips most nodes.

#include "state.cl"

#define PATTERN_BITS 32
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
    uint last;                         // the cell of all children
} Table;

INLINE uint cells_for(uint bits) { return max(1u << bits, (uint)CELLS_AT_ONCE); }

INLINE uint table_bytes(const Job *job, uint bits) {
    return cells_for(bits) * (job->query.target == CLOSED ? 8 : 4);
}

INLINE uint summing_cost(const Job *job, uint bits) {
    return (bits + 6) * table_bytes(job, bits) / 32;
}

INLINE Table table_of(const Job *job, const Memory *memory, const Frame *frame) {
    __global uint *counts = (__global uint *)(memory->arena + frame->rows);
    return (Table){counts, job->query.target == CLOSED ? counts + cells_for(frame->table_bits) : 0,
                   (1u << frame->table_bits) - 1};
}

INLINE bool has_own_table(const Node *node) {
    return node->frame.table_bits && !node->parent.table_bits;
}

// Whether the table can stand in for the visits to the node's whole subtree.
INLINE bool tallies_at_once(const Job *job, const Node *node) {
    return job->query.report == TALLY && job->query.target <= CLOSED && node->worker.pending == 1 &&
           !job->query.apart && node->census.members + node->census.children < TALLY_SIDE;
}

// The bits of the node's table, or zero if it can have none.
INLINE uint table_bits_for(const Job *job, const Census *census) {
    const bool fits = census->children <= MOST_TABLE_BITS &&
                      census->children + census->witnesses <= PATTERN_BITS;
    return fits && job->query.target != MAXIMAL ? census->children : 0;
}

// The cycles that a table saves, less those of its sums. Only the children count, and their pairs
// if items in this `share` of the rows would be frequent together by chance: where items imply each
// other, the search visits few nodes below those, and a large table would be wasted.
INLINE float table_saving(const Job *job, const Node *node, uint bits, float share, uint words) {
    const Query *query = &job->query;
    const bool pairs = node->left > 1 && query->max_len > node->worker.depth + 2 &&
                       node->item.count * share * share >= query->min_count;
    const uint nodes = node->left + (pairs ? node->left * (2 * bits - node->left - 1) / 2 : 0);
    const uint per_word = (COST_PER_WORD + node->census.witnesses) * (1 + planes_of(query));
    const float per_node = (float)words * per_word + tallies_at_once(job, node) * COST_PER_VISIT;
    return nodes * per_node - summing_cost(job, bits);
}

INLINE void clear_table(Table table, uint width) {
    for (uint first = 0; first <= table.last; first += CELLS_AT_ONCE) {
        *(__global Cells *)(table.counts + first) = 0;
        if (table.closures) *(__global Cells *)(table.closures + first) = ~0u >> (32 - width);
    }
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

INLINE void intersect_supersets(Table table) { FOLD_SUPERSETS(table.closures, table.last, &); }

// Ends the table of the node's frame, whose patterns are all in.
INLINE void close_table(const Job *job, Node *node, Table table) {
    Frame *frame = &node->frame;
    frame->words = 1;  // a table is narrowed like bitmaps
    frame->selection = 0;
    node->worker.work += summing_cost(job, frame->table_bits);
    sum_supersets(table);
    if (!table.closures) return;
    intersect_supersets(table);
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

// Tallies the subtree of a node that has just made its table. The node itself was tallied, with
// the subsets of the children that it skips, which are the first cells.
INLINE void tally_table(const Job *job, const Memory *memory, Node *node) {
    const Table table = table_of(job, memory, &node->frame);
    const uint bits = node->frame.table_bits, extra = own_columns(memory, node)->extra;
    const uint least = max(max(job->query.min_count, job->query.least_wanted), extra) - extra;
    const uint skipped = 1u << (bits - node->left);
    for (uint bit = 0; bit < bits; bit++)  // the rows with one child may have been squeezed out
        table.counts[1u << bit] = own_columns(memory, node)[bits - 1 - bit].count - extra;

    Cells by_size[MOST_TABLE_BITS - 3];  // by the bits above those of a vector
    const uint sizes = count_bits(table.last / CELLS_AT_ONCE) + 1;
    for (uint size = 0; size < sizes; size++) by_size[size] = 0;
    for (uint first = skipped & -CELLS_AT_ONCE; first <= table.last; first += CELLS_AT_ONCE) {
        const Cells cells = first + CELL_NUMBERS;
        int16 found = *(__global const Cells *)(table.counts + first) >= least;
        found &= cells - skipped <= table.last - skipped;
        if (table.closures) found &= *(__global const Cells *)(table.closures + first) == cells;
        by_size[count_bits(first)] -= __builtin_astype(found, Cells);
    }
    const Record own = record_of(&job->query, parent_shape(node), node->census.members, 0, 0);
    __global ulong *tally = memory->tally + tally_cell(own);
    for (uint size = 0; size < sizes; size++)
#pragma unroll
        for (uint cell = 0; cell < CELLS_AT_ONCE; cell++)
            if (cell <= table.last)
                tally[(size + count_bits(cell)) * TALLY_SIDE] += ((uint *)(by_size + size))[cell];
    node->left = 0;
}
