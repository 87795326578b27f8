// Nodes over dense data. A node holds only a mask of its rows, over bitmaps that an ancestor owns.

#include "table.cl"

// Bitmaps have one word, two, or whole blocks of four.
INLINE uint words_for(uint rows) { return rows <= 128 ? 1 + (rows > 64) : (rows + 255) / 256 * 4; }

INLINE __global const ulong *words_at(const Memory *memory, Place place) {
    return (__global const ulong *)at(memory, place);
}

INLINE void mask_rows(const Job *job, const Memory *memory, const Node *node) {
    __global const ulong *bitmaps = words_at(memory, node->parent.rows);
    __global const ulong *outer = words_at(memory, node->parent.selection);
    __global ulong *mask = (__global ulong *)at(memory, node->frame.selection);
    const uint words = node->parent.words;
    if (node->parent.selection != NO_MASK)  // otherwise the item's bitmap is the mask
        intersect(mask, outer, bitmaps + node->item.first, words);
    // The planes of the node's rows lie in free memory while it is counted.
    __global ulong *planes = (__global ulong *)(memory->arena + node->frame.top);
    for (size_t first = 0; first < planes_of(&job->query) * words; first += words)
        intersect(planes + first, mask, bitmaps + first, words);
}

// The baskets that a bitmap has in common with a mask or, with weights, with a mask's planes.
INLINE uint weigh_blocks(const Job *job, __global const ulong *masks, __global const ulong *bitmap,
                         uint words) {
    if (!WEIGHTED) return count_blocks(masks, bitmap, words);
    uint total = 0;
    for (size_t plane = job->query.planes; plane--;)
        total = 2 * total + count_blocks(masks + plane * words, bitmap, words);
    return total;
}

// The same for two plain bitmaps of the node's own frame.
INLINE uint weigh_common(const Job *job, const Memory *memory, const Node *node,
                         __global const ulong *left, __global const ulong *right) {
    const uint words = node->frame.words;
    if (!WEIGHTED) return count_blocks(left, right, words);
    __global const ulong *planes = words_at(memory, node->frame.rows);
    uint total = 0;
    for (uint word = 0; word < words; word++)
        total += weigh(&job->query, left[word] & right[word], planes + word, words);
    return total;
}

INLINE void count_columns_of(const Job *job, const Memory *memory, Node *node, uint words) {
    __global const Column *columns = parent_columns(memory, node);
    __global const ulong *bitmaps = words_at(memory, node->parent.rows);
    __global const ulong *masks =
        words_at(memory, WEIGHTED ? node->frame.top : node->frame.selection);
    // The nearest witnesses are the commonest, so the likeliest to end the visit.
    for (uint column = node->column; column-- > node->first;) {
        const uint common = weigh_blocks(job, masks, bitmaps + columns[column].first, words);
        file_earlier(job, memory, node, CANDIDATE(column, columns[column].extra + common, 0));
        if (node->census.dominated) return;
    }
    for (uint column = node->column + 1; column < node->parent.width; column++) {
        const uint common = weigh_blocks(job, masks, bitmaps + columns[column].first, words);
        file_later(job, memory, node, CANDIDATE(column, columns[column].extra + common, 0));
    }
}

// Most nodes are narrow, and a constant width compiles to straight code.
INLINE void count_columns(const Job *job, const Memory *memory, Node *node) {
    const uint words = node->parent.words;
    if (words == 1) count_columns_of(job, memory, node, 1);
    else if (words == 2) count_columns_of(job, memory, node, 2);
    else if (words == 4) count_columns_of(job, memory, node, 4);
    else count_columns_of(job, memory, node, words);
}

// How many of the last children are frequent all together.
INLINE uint frequent_suffix(const Job *job, const Memory *memory, const Node *node) {
    __global const Column *last = last_column(memory, node);
    if (node->frame.table_bits && node->frame.words) return suffix_in_table(job, memory, node);
    const uint size = assured_suffix(&job->query, last, node->census.children, node->item.count);
    const uint words = node->frame.words;
    if (size == node->census.children || !words || node->frame.top + words * 8ul > job->arena_bytes)
        return size;

    __global const ulong *bitmaps = words_at(memory, node->frame.rows);
    __global ulong *common = (__global ulong *)(memory->arena + node->frame.top);
    __global const ulong *rows = node->frame.selection == NO_MASK
                                     ? bitmaps + last->first
                                     : words_at(memory, node->frame.selection);
    intersect(common, rows, rows, words);
    for (uint taken = 0;; taken++) {
        __global const ulong *next = bitmaps + (last - taken)->first;
        if (taken >= size &&
            last->extra + weigh_common(job, memory, node, common, next) < job->query.min_count)
            return taken;
        if (taken + 1 == node->census.children) return node->census.children;
        intersect(common, common, next, words);
    }
}
