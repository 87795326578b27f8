// Once enough of a node's rows are of no more use, it squeezes the rest into bitmaps of its own, or
// into a table. These are the two reductions of GNVDF: a row with fewer than two children adds to
// no later count, and a row with all of them adds one to every count.

#include "bitmaps.cl"

#define SQUEEZE_CHILDREN 4  // with fewer left to visit, squeezing costs more than it saves
#define WORDS_AHEAD 32
#define TALL_WORDS 512  // bitmaps so long do not stay in the nearest cache

// What a squeeze needs, in the free memory after the node.
typedef struct {
    __global ulong *kept;  // the rows to keep
    __global ulong *full;  // the rows that hold every child
    __global uint *starts;  // where the kept rows of each word go
    Place columns, rows;
} Squeeze;

INLINE Squeeze squeeze_at(const Memory *memory, const Node *node) {
    const size_t words = node->frame.words;
    Squeeze squeeze;
    squeeze.kept = (__global ulong *)(memory->arena + node->frame.top);
    squeeze.full = squeeze.kept + words;
    squeeze.starts = (__global uint *)(squeeze.full + words);
    squeeze.columns = node->frame.top + aligned(20 * words);
    squeeze.rows = squeeze.columns + aligned(node->frame.width * sizeof(Column));
    return squeeze;
}

INLINE bool may_squeeze(const Job *job, const Memory *memory, const Node *node) {
    return node->census.build == BUILD_NARROWED && !node->frame.table_bits &&
           node->left >= SQUEEZE_CHILDREN && squeeze_at(memory, node).rows <= job->arena_bytes &&
           (node->frame.words > 1 || WEIGHTED ||
            tallies_at_once(job, &node->frame, node->census.children));
}

INLINE bool fits_squeezed(const Job *job, const Memory *memory, const Node *node, ulong bytes) {
    return squeeze_at(memory, node).rows + aligned(bytes) <= job->arena_bytes;
}

INLINE ulong squeezed_bytes(const Job *job, const Node *node) {
    return 8ul * words_for(node->kept_rows) * (node->frame.width + planes_of(&job->query));
}

// Roughly in cycles, for so many columns and kept rows of a frame. Squeezing costs about the same.
INLINE ulong tabulating_cost(const Job *job, const Frame *frame, uint columns, uint rows) {
    const ulong words = min(frame->words, rows);
    return COST_PER_SPREAD * words * (columns + planes_of(&job->query)) +
           COST_PER_PATTERN * (ulong)rows;
}

INLINE bool tabulates(const Job *job, const Memory *memory, const Node *node, uint bits) {
    const Frame *frame = &node->frame;
    const uint middle = frame->witnesses + bits / 2, rows = node->kept_rows;
    const float share = (float)own_columns(memory, node)[middle].count / frame->count;
    const Prospect prospect = {node->worker.depth + 1, node->left, words_for(rows), share};
    return table_saving(job, frame, bits, prospect) >
           tabulating_cost(job, frame, frame->width, rows);
}

// Words that are surveyed at once.
#if X86
typedef ulong Span __attribute__((ext_vector_type(4), aligned(8)));
#else
typedef ulong Span;
#endif
#define SPAN_WORDS (uint)(sizeof(Span) / 8)

NOT_INLINE void survey_rows(const Job *job, const Memory *memory, Node *node) {
    __global const Column *columns = own_columns(memory, node);
    __global const ulong *bitmaps = words_at(memory, node->frame.rows);
    const bool has_mask = node->frame.selection != NO_MASK;
    __global const ulong *mask = has_mask ? words_at(memory, node->frame.selection) : 0;
    const Squeeze squeeze = squeeze_at(memory, node);
    const uint words = node->frame.words;
    node->kept_rows = node->full_rows = node->kept_witnesses = 0;
    for (uint first = 0; first < words; first += SPAN_WORDS) {
        const Span rows = has_mask ? *(__global const Span *)(mask + first) : (Span)~0ul;
        Span some = 0, several = 0, all = rows;
        for (uint column = node->frame.witnesses; column < node->frame.width; column++) {
            __global const ulong *span = bitmaps + columns[column].first + first;
            const Span holds = *(__global const Span *)span;
            fetch_ahead(span + WORDS_AHEAD);
            several |= some & holds;
            some |= holds;
            all &= holds;
        }
        // With a witness, one child is enough to make a count.
        const Span kept = rows & ~all & (is_condensed(&job->query) ? some : several);
        for (uint word = 0; word < SPAN_WORDS && first + word < words; word++) {
            const ulong kept_word = ((const ulong *)&kept)[word], full_word = ((ulong *)&all)[word];
            squeeze.kept[first + word] = kept_word;
            squeeze.full[first + word] = full_word;
            squeeze.starts[first + word] = node->kept_rows;
            node->kept_rows += count_bits(kept_word);
            node->full_rows += weigh(&job->query, full_word, bitmaps + first + word, words);
        }
    }
}

// Makes the new columns, and notes in `keys` where each bitmap is now. The witnesses that stay
// gather next to the children, and the planes follow them.
INLINE void squeeze_columns(const Job *job, const Memory *memory, Node *node) {
    __global const Column *columns = own_columns(memory, node);
    __global const ulong *bitmaps = words_at(memory, node->frame.rows);
    const Squeeze squeeze = squeeze_at(memory, node);
    const uint witnesses = node->frame.witnesses, width = node->frame.width;
    const uint words = words_for(node->kept_rows), planes = planes_of(&job->query);
    const uint in_every_count = columns[width - 1].extra + node->full_rows;
    for (uint index = 0; index < width; index++) {
        Column column = columns[index];
        uint place = index;
        if (index < witnesses) {
            if (node->full_rows)
                column.extra +=
                    weigh_common(job, memory, node, squeeze.full, bitmaps + column.first);
            // A witness that misses one such row is a perfect extension of nothing below.
            if (job->query.target == CLOSED && column.extra < in_every_count) continue;
            place = witnesses - ++node->kept_witnesses;
        } else {
            column.extra = in_every_count;
        }
        memory->keys[place] = column.first;
        const uint from_last = width - 1 - place;
        column.first = node->frame.table_bits ? 1u << from_last : (planes + from_last) * words;
        ((__global Column *)(memory->arena + squeeze.columns))[place] = column;
    }
    for (uint plane = 0; plane < planes; plane++)
        memory->keys[width + planes - 1 - plane] = plane * node->frame.words;
}

// A processor follows only a few bitmaps by itself. This fetches each cache line once.
INLINE void fetch_columns(__global const ulong *bitmaps, uint word, uint words,
                          __global const uint *sources, uint width) {
    if (!X86 || words < TALL_WORDS || word % 8) return;
    for (uint column = 0; column < width; column++)
        fetch_ahead(bitmaps + word + WORDS_AHEAD + sources[column]);
}

// The next two read the `old` frame's bitmaps that `sources` names, and fill the node's new frame.

INLINE void squeeze_rows(const Job *job, const Memory *memory, Node *node, const Frame *old,
                         Squeeze squeeze, __global const uint *sources) {
    __global const ulong *bitmaps = words_at(memory, old->rows);
    __global ulong *squeezed = (__global ulong *)(memory->arena + node->frame.rows);
    const uint width = node->frame.width + planes_of(&job->query);
    const size_t words = node->frame.words = words_for(node->kept_rows);
    node->frame.selection = NO_MASK;
    for (size_t word = 0; word < words * width; word++) squeezed[word] = 0;
    for (uint word = 0; word < old->words; word++) {
        const ulong kept = squeeze.kept[word];
        fetch_columns(bitmaps, word, old->words, sources, width);
        if (!kept) continue;
        const uint start = squeeze.starts[word], shift = start % 64;
        __global ulong *target = squeezed + start / 64;
        const bool spills = shift + count_bits(kept) > 64;
        for (uint column = width; column--; target += words) {
            const ulong bits = extract_bits((bitmaps + word)[sources[column]], kept);
            target[0] |= bits << shift;
            if (spills) target[1] |= bits >> (64 - shift);
        }
    }
}

INLINE void tabulate_rows(const Job *job, const Memory *memory, Node *node, const Frame *old,
                          Squeeze squeeze, __global const uint *sources) {
    __global const ulong *bitmaps = words_at(memory, old->rows);
    const Table table = table_of(job, memory, &node->frame);
    const uint width = node->frame.width, far = max(width, (uint)PATTERN_BITS) - PATTERN_BITS;
    clear_table(table, width);
    for (uint word = 0; word < old->words; word++) {
        fetch_columns(bitmaps, word, old->words, sources, width);
        if (!squeeze.kept[word]) continue;
        Cells patterns[4], far_patterns[4], weights[4];
        spread_word(patterns, bitmaps + word, sources + far, width - far);
        if (far) spread_word(far_patterns, bitmaps + word, sources, far);
        if (WEIGHTED) spread_word(weights, bitmaps + word, sources + width, job->query.planes);
        for (ulong kept = squeeze.kept[word]; kept; kept &= kept - 1) {
            const uint row = spread_place(lowest_bit(kept)), pattern = ((uint *)patterns)[row];
            add_pattern(table, pattern, WEIGHTED ? ((uint *)weights)[row] : 1);
            if (far) table.far_closures[pattern & table.last] &= ((uint *)far_patterns)[row];
        }
    }
    close_table(job, node, table);
}

// Gives the node's frame, whose rows are surveyed, a table of so many bits or else new bitmaps.
NOT_INLINE void rebuild_frame(const Job *job, const Memory *memory, Node *node, uint bits) {
    Frame *frame = &node->frame;
    node->worker.work += tabulating_cost(job, frame, frame->width, node->kept_rows);
    frame->table_bits = bits;
    squeeze_columns(job, memory, node);

    const Squeeze squeeze = squeeze_at(memory, node);
    const Frame old = *frame;
    const uint dropped = old.witnesses - node->kept_witnesses;
    frame->columns = squeeze.columns + dropped * sizeof(Column);
    frame->witnesses -= dropped;
    frame->width -= dropped;
    frame->top = squeeze.rows;
    frame->rows = reserve(node, bits ? table_bytes(job, frame, bits) : squeezed_bytes(job, node));
    if (bits) tabulate_rows(job, memory, node, &old, squeeze, memory->keys + dropped);
    else squeeze_rows(job, memory, node, &old, squeeze, memory->keys + dropped);
}

NOT_INLINE void squeeze_node(const Job *job, const Memory *memory, Node *node) {
    survey_rows(job, memory, node);
    const uint bits = table_bits_for(job, &node->frame, 2 * PATTERN_BITS);
    if (bits && tabulates(job, memory, node, bits) &&
        fits_squeezed(job, memory, node, table_bytes(job, &node->frame, bits)))
        rebuild_frame(job, memory, node, bits);
    else if (3ul * words_for(node->kept_rows) <= 2ul * node->frame.words &&
             fits_squeezed(job, memory, node, squeezed_bytes(job, node)))
        rebuild_frame(job, memory, node, 0);
}
