// Tables of few children. When sets are only counted, a new frame with bitmaps may tally every
// subset of its last children at once, and those children are never visited.
//
// A subset is a cell, with a bit for each child, the last child lowest. A lane takes a block of 32
// cells that agree in all but their low bits, and counts them in registers from the frame's
// bitmaps. So a table takes no memory, and all lanes do the same steps. The CPU shape sums over
// supersets instead (search/table.cl), which here would cost several passes through slow memory.

#include "state.cl"

#define LOW_BITS 5
#define BLOCK_CELLS (1 << LOW_BITS)
#define MOST_TABLE_BITS 14
// These bound the time of one block.
#define MOST_TABLE_WORDS 512          // times the planes
#define MOST_CLOSED_TABLE_WORDS 2048  // times the columns, which must fit the bits of a word

// Costs in steps, for which a byte of traffic counts six.
#define COST_PER_BLOCK 300
#define COST_PER_BLOCK_WORD 170
#define COST_PER_CLOSED_BLOCK_WORD 600
#define COST_PER_VISIT 8000
#define COST_PER_VISIT_WORD 50  // of each column
#define VISITS_A_CHILD 2        // a guess: its own, and those under it that no table takes

#define FOR_CELLS(cell) _Pragma("unroll") for (uint cell = 0; cell < BLOCK_CELLS; cell++)
#define FOR_LOW_BITS(bit) _Pragma("unroll") for (uint bit = 0; bit < LOW_BITS; bit++)

INLINE uint blocks_in(uint bits) { return bits ? 1u << (max(bits, (uint)LOW_BITS) - LOW_BITS) : 0; }

// How many of its last children a visit takes into a table, if `skipped` of them need no visit.
// Each further child doubles the table, and saves one visit and whatever lies under it.
INLINE uint table_bits_for(const Query *query, const Visit *visit, uint skipped) {
    const uint width = visit->census.witnesses - visit->dropped + visit->census.children;
    const uint words = visit->words * max(planes_of(query), 1u);
    const bool closed = query->target == CLOSED;
    if (query->report != TALLY || query->target > CLOSED || query->apart ||
        visit->census.members >= TALLY_SIDE || !words || words > MOST_TABLE_WORDS ||
        (closed && (width > 64 || width * visit->words > MOST_CLOSED_TABLE_WORDS)))
        return 0;
    const uint block = COST_PER_BLOCK +
                       words * (closed ? COST_PER_CLOSED_BLOCK_WORD : COST_PER_BLOCK_WORD);
    const uint columns = min(width, MOST_TABLE_BITS + 2u);  // that a visit of a late child keeps
    const uint per_visit = COST_PER_VISIT + COST_PER_VISIT_WORD * words * columns;
    const uint saving = VISITS_A_CHILD * per_visit;
    uint bits = LOW_BITS;
    while (bits < MOST_TABLE_BITS && blocks_in(bits) * block <= saving) bits++;
    bits = min(min(bits, visit->census.children), TALLY_SIDE - 1 - visit->census.members);
    return bits > skipped && blocks_in(bits) * block <= (bits - skipped) * saving ? bits : 0;
}

typedef struct {
    __global const ulong *planes, *last;  // the first bitmap, and the last child's
    uint words, width;
    uint low_bits;    // fewer than LOW_BITS in a small table
    uint high;        // the bits that its cells have in common
    uint extra;       // rows that hold every column, and were squeezed out
    uint tally_cell;  // of a set with just the high bits
} CellBlock;

INLINE CellBlock block_of(const Sweep *sweep, Part part) {
    __global const Frame *frame = own_frame(sweep, part.owner);
    const Shape shape = frame->shape;
    const Column last = columns_of(frame)[shape.width - 1];
    const uint required = is_condensed(&sweep->query) ? shape.members : shape.depth;
    const Record record = {0, required + count_bits(part.index), shape.members - required, 0, 0, 0};
    __global const ulong *planes = sweep->target + frame->rows;
    return (CellBlock){planes, planes + last.first, shape.words, shape.width,
                     min(sweep->visits[part.owner].tabled, (uint)LOW_BITS),
                     part.index << LOW_BITS, last.extra, tally_cell(record)};
}

INLINE ulong word_of(const CellBlock *block, uint bit, uint word) {
    return (block->last + word)[-(long)(bit * block->words)];
}

// Of one word, the rows that hold the block's high bits.
INLINE ulong high_rows(const CellBlock *block, uint word) {
    ulong rows = ~0ul;
    for (uint rest = block->high; rest; rest &= rest - 1)
        rows &= word_of(block, 31 - clz(rest & -rest), word);
    return rows;
}

// Of these rows of one word, those that each cell holds. The compiler keeps few of them at a time.
INLINE void rows_by_cell(const CellBlock *block, uint word, ulong rows, ulong *by_cell) {
    ulong holds[LOW_BITS];
    FOR_LOW_BITS(bit) holds[bit] = bit < block->low_bits ? word_of(block, bit, word) : 0;
    by_cell[0] = rows;
    FOR_CELLS(cell) if (cell) by_cell[cell] = by_cell[cell & (cell - 1)] & holds[lowest_bit(cell)];
}

// A cell past the end of a small table counts zero.
INLINE void count_block(const Query *query, const CellBlock *block, uint *counts) {
    FOR_CELLS(cell) counts[cell] = cell < 1u << block->low_bits ? block->extra : 0;
    for (uint word = 0; word < block->words; word++) {
        const ulong rows = high_rows(block, word);
        for (uint plane = 0; plane < (WEIGHTED ? query->planes : 1); plane++) {
            ulong by_cell[BLOCK_CELLS];
            const ulong in_plane = WEIGHTED ? block->planes[plane * block->words + word] : ~0ul;
            rows_by_cell(block, word, rows & in_plane, by_cell);
            FOR_CELLS(cell) counts[cell] += count_bits(by_cell[cell]) << plane;
        }
    }
}

// The cells of a block that have so many low bits.
INLINE uint cells_of_size(uint size) {
    uint cells = 0;
    FOR_CELLS(cell) cells |= (uint)(count_bits(cell) == size) << cell;
    return cells;
}

// `found` has a bit for each cell. The empty cell is the frame's own node, which is tallied apart.
INLINE void tally_block(const CellBlock *block, uint found, __global uint *tallies) {
    found &= block->high ? ~0u : ~1u;
#pragma unroll
    for (uint size = 0; size <= LOW_BITS; size++) {
        const uint sets = count_bits(found & cells_of_size(size));
        if (sets) add_to_tally(tallies, block->tally_cell + size * TALLY_SIDE, sets);
    }
}

__kernel void tally_frequent(SWEEP_PARAMETERS, __global uint *tallies) {
    BEGIN_STAGE;
    const Ranges blocks = ranges_of(sweep, BLOCKS);
    FOR_PARTS(part, blocks) {
        const CellBlock block = block_of(sweep, part);
        uint counts[BLOCK_CELLS], found = 0;
        count_block(&sweep->query, &block, counts);
        FOR_CELLS(cell) found |= counts[cell] >= sweep->query.min_count ? 1u << cell : 0;
        // Each child is frequent, but the rows with no other child may have been squeezed out.
        if (!block.high) found |= cells_of_size(1) & ~0u >> (BLOCK_CELLS - (1 << block.low_bits));
        if (count_bits(block.high) == 1) found |= 1;
        tally_block(&block, found, tallies);
    }
}

// The frequent cells whose count falls with any further low bit.
INLINE uint closed_in_block(const Query *query, const uint *counts) {
    uint found = 0;
    FOR_CELLS(cell) {
        uint to_beat = query->min_count - 1;
        FOR_LOW_BITS(bit) if (!(cell >> bit & 1)) to_beat = max(to_beat, counts[cell | 1 << bit]);
        found |= counts[cell] > to_beat ? 1u << cell : 0;
    }
    return found;
}

// The columns outside the block that may be in every row of a cell. Most are missing from a row of
// the fullest cell, and so from a row of each.
INLINE ulong possible_extensions(const CellBlock *block) {
    ulong columns = ~0ul >> (64 - block->width) & ~0ul << block->low_bits & ~(ulong)block->high;
    for (uint word = 0; columns && word < block->words; word++) {
        ulong rows = high_rows(block, word);
        for (uint bit = 0; bit < block->low_bits; bit++) rows &= word_of(block, bit, word);
        for (ulong rest = columns; rest; rest &= rest - 1)
            if (rows & ~word_of(block, lowest_bit(rest), word)) columns ^= rest & -rest;
    }
    return columns;
}

// Of these cells, those that have a column in every row.
INLINE uint extended_by(const CellBlock *block, uint bit, uint cells) {
    for (uint word = 0; cells && word < block->words; word++) {
        const ulong missing = high_rows(block, word) & ~word_of(block, bit, word);
        if (!missing) continue;
        ulong by_cell[BLOCK_CELLS];
        rows_by_cell(block, word, missing, by_cell);
        FOR_CELLS(cell) cells &= by_cell[cell] ? ~(1u << cell) : ~0u;
    }
    return cells;
}

// The frame's other columns are all witnesses here. Each holds the rows that were squeezed out.
__kernel void tally_closed(SWEEP_PARAMETERS, __global uint *tallies) {
    BEGIN_STAGE;
    const Ranges blocks = ranges_of(sweep, BLOCKS);
    FOR_PARTS(part, blocks) {
        const CellBlock block = block_of(sweep, part);
        uint counts[BLOCK_CELLS];
        count_block(&sweep->query, &block, counts);
        uint found = closed_in_block(&sweep->query, counts);
        for (ulong rest = found ? possible_extensions(&block) : 0; rest && found; rest &= rest - 1)
            found &= ~extended_by(&block, lowest_bit(rest), found);
        tally_block(&block, found, tallies);
    }
}
