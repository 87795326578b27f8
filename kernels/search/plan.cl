// What becomes of a node once its columns are counted: its report, its form and its columns.

#include "lists.cl"
#include "report.cl"
#include "squeeze.cl"

INLINE void adopt_perfect(const Memory *memory, Node *node) {
    for (uint index = 0; index < node->census.perfect; index++)
        memory->children[node->census.children++] =
            CANDIDATE(memory->perfect[index], node->item.count, node->item.extra);
    node->census.child_entries += node->census.perfect * node->item.extra;
    node->unordered = node->census.perfect;
    node->census.perfect = 0;
}

INLINE void drop_overlapping(const Memory *memory, Node *node) {
    __global const Column *columns = parent_columns(memory, node);
    const uint candidates = node->census.children;
    node->census.children = node->census.child_entries = 0;
    for (uint index = 0; index < candidates; index++) {
        const Candidate child = memory->children[index];
        const uint stays = !overlap(memory->intervals, node->item.code, columns[child.column].code);
        APPEND(memory->children, node->census.children, child, stays);
        node->census.child_entries += stays * ROWS_OF(child);
    }
}

// Making a table from lists costs no more than making bitmaps.
INLINE bool tabulates_strip(const Job *job, const Node *node) {
    const uint bits = table_bits_for(job, &node->frame, PATTERN_BITS), rows = node->item.extra;
    const float share = node->census.child_entries / ((float)rows * node->census.children);
    const Prospect prospect = {node->worker.depth + 1, bits, words_for(rows), share};
    return bits && table_saving(job, &node->frame, bits, prospect) > 0;
}

INLINE void reserve_frame(const Job *job, Node *node) {
    Frame *frame = &node->frame;
    frame->count = node->item.count;
    frame->members = node->census.members;
    frame->witnesses = node->census.witnesses;
    frame->width = node->census.witnesses + node->census.children;
    frame->columns = reserve(node, frame->width * sizeof(Column));
    if (node->census.build == BUILD_COLUMNS) {
        frame->words = 0;
    } else if (node->census.build == BUILD_BITMAPS && tabulates_strip(job, node)) {
        frame->table_bits = node->census.children;
        const uint bytes = table_bytes(job, frame, frame->table_bits);
        frame->rows = reserve(node, bytes + 4ul * node->item.extra);
    } else if (node->census.build == BUILD_BITMAPS) {
        frame->words = words_for(node->item.extra);
        const ulong marks = (frame->width + 1ul) * MARKED_ROWS;
        frame->rows = reserve(node, 8 * bitmap_words(job, frame) + marks);
        frame->selection = NO_MASK;
    } else if (node->census.build == BUILD_LISTS) {
        frame->rows = node->parent.top;
        const uint places = 1 + node->census.child_entries + node->census.children;
        frame->selection = reserve(node, places * sizeof(Occurrence));
        node->occurrences = 1;
    }
}

INLINE void plan_node(const Job *job, const Memory *memory, Node *node) {
    const Shape parent = parent_shape(node);
    if (!parent.words) {
        reserve(node, (node->strip_entries + (ulong)BATCH) * sizeof(Entry));
        node->worker.work += 8ul * node->strip_entries;
    }
    node->unordered = false;
    if (searches_perfect(&job->query, parent, node->census.perfect)) adopt_perfect(memory, node);
    if (job->query.apart) drop_overlapping(memory, node);
    judge(&job->query, parent, &node->census, node->item.extra, words_for(node->item.extra));
    node->census.is_answer &= node->worker.pending == 1;
    if (node->census.build) {
        reserve_frame(job, node);
        if (node->worker.depth + 1 == job->levels) node->worker.status = OUT_OF_LEVELS;
    }
    if (node->frame.top > job->arena_bytes) node->worker.status = OUT_OF_ARENA;
}

INLINE bool renumbers(const Node *node) { return node->census.build >= BUILD_BITMAPS; }

// Lists keep the parent's order, which is that of their rows. A scan of the counters
// has found the children in that order.
INLINE bool needs_sorting(const Node *node) {
    return node->census.build != BUILD_LISTS || node->unordered || !scans_counters(node);
}

// Otherwise the rarest child comes first. A key is the leading bits of the count, then the column.
INLINE void make_keys(const Memory *memory, const Node *node) {
    const uint later_bits = bit_length(node->parent.width - node->column);
    const uint count_shift = max(later_bits + bit_length(node->item.count), 31u) - 31;
    for (uint index = 0; index < node->census.children; index++) {
        const Candidate child = memory->children[index];
        const uint rarity = node->census.build == BUILD_LISTS ? 0 : child.count >> count_shift;
        memory->keys[index] = rarity << later_bits | (child.column - node->column);
    }
}

INLINE void place_column(const Job *job, const Memory *memory, Node *node, Candidate from,
                         uint place) {
    Column column = parent_columns(memory, node)[from.column];
    column.count = from.count;
    if (renumbers(node)) {
        __global Counter *number = memory->counters + from.column + 1;
        column.extra = 0;
        if (node->frame.table_bits) {
            *number = column.first = 1u << (node->frame.width - 1 - place);
        } else if (node->census.build == BUILD_BITMAPS) {
            *number = (place + 1) * MARKED_ROWS;
            column.first = (planes_of(&job->query) + place) * node->frame.words;
        } else {
            *number = place + 1;
            column.first = node->occurrences;
            if (place >= node->census.witnesses) node->occurrences += ROWS_OF(from) + 1;
        }
    }
    own_columns(memory, node)[place] = column;
}

INLINE void place_columns(const Job *job, const Memory *memory, Node *node) {
    const bool sorting = needs_sorting(node);
    if (sorting) {
        make_keys(memory, node);
        rank_keys(memory->keys, node->census.children, memory->places);
    }
    for (uint index = 0; index < node->census.children; index++) {
        const uint place = node->census.witnesses + (sorting ? memory->places[index] : index);
        place_column(job, memory, node, memory->children[index], place);
    }
    for (uint index = 0; index < node->census.witnesses; index++)
        place_column(job, memory, node, memory->witnesses[index], index);
}

INLINE void forget_numbers(const Memory *memory, const Node *node) {
    for (uint index = 0; index < node->census.children; index++)
        memory->counters[memory->children[index].column + 1] = 0;
    for (uint index = 0; index < node->census.witnesses; index++)
        memory->counters[memory->witnesses[index].column + 1] = 0;
}

INLINE void look_ahead(const Job *job, const Memory *memory, Node *node) {
    const Query *query = &job->query;
    uint skipped = 0;
    if (node->worker.pending == 1 && looks_ahead(query)) {
        skipped = node->census.children;
        if (node->census.build)
            skipped = skipped_of_suffix(query, memory->intervals, last_column(memory, node),
                                        frequent_suffix(job, memory, node));
    }
    if (node->census.is_answer && job->query.report == TALLY)
        tally_node(job, memory, node, skipped);
    node->left = node->census.children - skipped;
}
