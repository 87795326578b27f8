// What becomes of a node once its columns are counted: its report, its form and its columns.

#include "search_bitmaps.cl"
#include "search_lists.cl"
#include "search_report.cl"

// Compares the cost of counting all children in each form. root.py does the same for the root.
INLINE bool suits_bitmaps(SHARED const Node *node) {
    const ulong pairs = node->children * (node->children + 2ul * node->witnesses);
    const ulong row_length = (node->child_entries + 2ul * node->witness_entries) / node->item.extra;
    const ulong with_bitmaps = pairs * (words_for(node->item.extra) + COST_PER_PAIR);
    const ulong with_lists = node->child_entries * (COST_PER_ROW + COST_PER_ENTRY * row_length);
    return pairs < 1ul << 32 && with_bitmaps <= with_lists;
}

INLINE void settle_perfect(const Job *job, const Memory *memory, SHARED Node *node) {
    const uint optional = node->parent.members - node->worker.depth + node->perfect;
    if (job->target == GENERATORS) {
        node->perfect = 0;  // no generator holds one
    } else if (job->target == FREQUENT && job->report != TALLY && optional > MOST_OPTIONAL) {
        for (uint index = 0; index < node->perfect; index++)
            memory->children[node->children++] =
                (Candidate){memory->perfect[index], node->item.count};
        node->child_entries += node->perfect * node->item.count;
        node->unordered = node->perfect;
        node->perfect = 0;
    }
}

INLINE uint counts_all(const Job *job) { return job->target == FREQUENT && job->report == TALLY; }

INLINE uint choose_form(const Job *job, SHARED const Node *node) {
    if (node->children <= counts_all(job)) return BUILD_NOTHING;
    if (!is_condensed(job) && (node->children == 1 || node->worker.depth + 2 >= job->max_len))
        return BUILD_COLUMNS;
    if (node->parent.words) return BUILD_MASKED;
    return suits_bitmaps(node) ? BUILD_BITMAPS : BUILD_LISTS;
}

INLINE void reserve_frame(SHARED Node *node) {
    SHARED Frame *frame = &node->frame;
    frame->witnesses = node->witnesses;
    frame->width = node->witnesses + node->children;
    // A spare column comes first, where the ends of rows go.
    frame->columns = reserve(node, (frame->width + 1) * sizeof(Column)) + sizeof(Column);
    if (node->build == BUILD_COLUMNS) {
        frame->words = 0;
    } else if (node->build == BUILD_BITMAPS) {
        frame->words = words_for(node->item.extra);
        frame->rows = reserve(node, 8ul * frame->words * (frame->width + 1));
        frame->selection = NO_MASK;
    } else if (node->build == BUILD_LISTS) {
        frame->rows = node->parent.top;
        frame->selection = reserve(node, 4ul * (1 + node->child_entries + node->children));
        node->occurrences = 1;
    }
}

// The leading lane decides. Nothing is reported before the node is sure to fit.
INLINE void plan_node(const Job *job, const Memory *memory, SHARED Node *node) {
    node->build = BUILD_NOTHING;
    node->record_at = NO_RECORD;
    node->unordered = false;
    node->is_answer = node->wanted && !node->dominated;
    if (!node->parent.words) {
        reserve(node, node->strip_entries * sizeof(Entry));
        node->worker.work += 8ul * node->strip_entries;
    }
    if (node->is_answer) {
        settle_perfect(job, memory, node);
        const uint members = node->frame.members = node->parent.members + 1 + node->perfect;
        if (job->target == MAXIMAL && node->children + node->witnesses) node->is_answer = false;
        if (is_condensed(job) && members >= job->max_len) node->children = 0;
        if (members + node->children < job->min_len) node->children = 0;
        node->is_answer &= node->worker.pending == 1;
        node->build = choose_form(job, node);
    } else {
        node->children = node->perfect = 0;
    }
    if (node->build) {
        reserve_frame(node);
        if (node->worker.depth + 1 == job->levels) node->worker.status = OUT_OF_LEVELS;
    }
    if (node->frame.top > job->arena_bytes) node->worker.status = OUT_OF_ARENA;
    if (node->worker.status != RUNNING) node->build = BUILD_NOTHING;
    else if (node->is_answer && job->report != TALLY) open_record(job, memory, node);
}

INLINE bool renumbers(SHARED const Node *node) { return node->build >= BUILD_BITMAPS; }

// Lists keep the parent's order, which is that of their rows. A lone lane that scanned the
// counters has found the children in that order.
INLINE bool needs_sorting(SHARED const Node *node) {
    return GPU_SHAPE || node->build != BUILD_LISTS || node->unordered || !scans_counters(node);
}

// Otherwise the rarest child comes first. A key is the leading bits of the count, then the column.
INLINE void make_keys(const Memory *memory, SHARED const Node *node) {
    const uint later_bits = 32 - clz(node->parent.width - node->column);
    const uint count_shift = max(33 + later_bits - clz(node->item.count), 32u) - 32;
    FOR_LANES(index, 0, node->children) {
        const Candidate child = memory->children[index];
        const uint rarity = node->build == BUILD_LISTS ? 0 : child.count >> count_shift;
        memory->keys[index] = rarity << later_bits | (child.column - node->column);
    }
}

INLINE void place_column(const Memory *memory, SHARED Node *node, Candidate from, uint place) {
    Column column = parent_columns(memory, node)[from.column];
    column.count = from.count;
    if (renumbers(node)) {
        memory->counters[from.column + 1] = place + 1;
        column.extra = 0;
        column.first = (place + 1) * node->frame.words;
        if (node->build == BUILD_LISTS && place >= node->witnesses)
            column.first = lanes_add(&node->occurrences, from.count + 1);
    }
    own_columns(memory, node)[place] = column;
}

INLINE void place_columns(const Memory *memory, SHARED Node *node) {
    const bool sorting = needs_sorting(node);
    if (sorting) rank_keys(memory->keys, node->children, memory->places);
    FOR_LANES(index, 0, node->children) {
        const uint place = node->witnesses + (sorting ? memory->places[index] : index);
        place_column(memory, node, memory->children[index], place);
    }
    FOR_LANES(index, 0, node->witnesses)
        place_column(memory, node, memory->witnesses[index], index);
    if (!renumbers(node)) return;
    if (IS_LEADER) own_columns(memory, node)[-1] = (Column){0, 0, 0, 0};
    __global ulong *bitmaps = (__global ulong *)(memory->arena + node->frame.rows);
    FOR_LANES(word, 0, node->frame.words * (node->frame.width + 1)) bitmaps[word] = 0;
}

INLINE void forget_numbers(const Memory *memory, SHARED const Node *node) {
    FOR_LANES(index, 0, node->children) memory->counters[memory->children[index].column + 1] = 0;
    FOR_LANES(index, 0, node->witnesses) memory->counters[memory->witnesses[index].column + 1] = 0;
}

// If the last children are frequent all together, so is every subset of them. Counting needs to
// visit none of them, and only the first can lead to a maximal set.
INLINE void look_ahead(const Job *job, const Memory *memory, SHARED Node *node) {
    uint skipped = 0;
    if (node->worker.pending == 1 && (counts_all(job) || job->target == MAXIMAL))
        skipped = node->build ? frequent_suffix(job, memory, node) - !counts_all(job)
                              : node->children;
    if (node->is_answer && job->report == TALLY) tally_node(job, memory, node, skipped);
    node->left = node->children - skipped;
    node->surveying = may_squeeze(job, memory, node);
    node->kept_rows = node->full_rows = node->kept_witnesses = 0;
}
