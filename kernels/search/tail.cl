// The tail of a frame with bitmaps: its last children, when it has too many for one table.
//
// They are the commonest, so on tall data their subtrees would read most of the rows, again and
// again. One table serves them all. It is made when the first of them is visited, as a frame of its
// own in the parent's free memory, and is gone once an earlier child has used that memory.

#include "squeeze.cl"

#define LEAST_TAIL_WORDS 64
#define LEAST_TAIL_BITS 4
#define SUMMING_A_WORD 256  // the cycles of sums that a table may cost for each word of the rows

// The tail's frame and columns, a survey, and the table with its columns.
INLINE ulong tail_bytes(const Job *job, const Frame *frame, uint bits) {
    return aligned(sizeof(Frame)) + 2 * aligned(frame->width * sizeof(Column)) +
           aligned(20ul * frame->words) + table_bytes(job, frame, bits);
}

// How many children should share a table, in a frame at this depth whose last ones need no visit.
NOT_INLINE uint tail_bits_for(const Job *job, const Frame *frame, __global const Column *columns,
                              uint depth, uint skipped) {
    const Query *query = &job->query;
    if (query->target == MAXIMAL || (is_condensed(query) && frame->width > 2 * PATTERN_BITS))
        return 0;
    uint bits = min(frame->width - frame->witnesses, (uint)MOST_TABLE_BITS);
    while (bits >= LEAST_TAIL_BITS &&
           (summing_cost(job, frame, bits) > (ulong)SUMMING_A_WORD * frame->words ||
            frame->top + tail_bytes(job, frame, bits) > job->arena_bytes))
        bits--;
    if (bits < skipped + LEAST_TAIL_BITS) return 0;
    const float share = (float)columns[frame->width - (bits + 1) / 2].count / frame->count;
    const Prospect prospect = {depth, bits - skipped, frame->words, share};
    const uint rows = min((ulong)columns[frame->width - 1].count, 64ul * frame->words);
    const uint spread = is_condensed(query) ? frame->width : bits;
    const ulong cost = tabulating_cost(job, frame, spread, rows);
    return table_saving(job, frame, bits, prospect) > cost ? bits : 0;
}

INLINE void plan_tail(const Job *job, Frame *frame, __global const Column *columns, uint depth,
                      uint skipped) {
    frame->tail_bits = frame->has_tail = 0;
    if (frame->words < LEAST_TAIL_WORDS) return;
    const Job job_copy = *job;  // as in CALL_ON_COPY
    const Frame frame_copy = *frame;
    frame->tail_bits = tail_bits_for(&job_copy, &frame_copy, columns, depth, skipped);
}

// To a closed set, the children before the tail are witnesses.
NOT_INLINE void tabulate_tail(const Job *job, const Memory *memory, Node *node) {
    const uint bits = node->parent.tail_bits, all = node->parent.width;
    Frame *frame = &node->frame;
    *frame = node->parent;
    frame->tail_bits = 0;
    frame->width = is_condensed(&job->query) ? all : bits;
    frame->witnesses = frame->width - bits;
    const Place place = reserve(node, sizeof(Frame));
    frame->columns = reserve(node, frame->width * sizeof(Column));
    for (uint index = 0; index < frame->width; index++)
        own_columns(memory, node)[index] = parent_columns(memory, node)[all - frame->width + index];
    survey_rows(job, memory, node);
    rebuild_frame(job, memory, node, bits);
    *(__global Frame *)(memory->arena + place) = *frame;
}

// Makes the tail the node's parent, if the node lies in it.
INLINE void enter_tail(const Job *job, const Memory *memory, Node *node) {
    const uint from_end = node->parent.width - node->column;
    const bool is_inside = from_end <= node->parent.tail_bits;
    memory->frames[node->worker.depth].has_tail = is_inside;
    if (!is_inside) return;
    if (!node->parent.has_tail) CALL_ON_COPY(tabulate_tail, job, memory, node);
    node->parent = *(__global const Frame *)(memory->arena + node->parent.top);
    node->column = node->parent.width - from_end;
    node->item = parent_columns(memory, node)[node->column];
}
