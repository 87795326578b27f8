// Depth-first search of subtrees of the prefix tree: Eclat, with GNVDF's reductions at every level.
//
// Each group of lanes is one worker with its own arena. It takes tasks from a shared counter until
// none is left, its budget is spent or its records are full, and the next launch goes on from
// there. One round of the loop visits one node. Every stage is guarded, so that no barrier is.

#include "search_plan.cl"
#include "search_tasks.cl"

INLINE __global uchar *carve(const Memory *memory, Place *top, ulong bytes) {
    *top += aligned(bytes);
    return memory->arena + *top - aligned(bytes);
}

// Lays out the arena's start, as the host's `scratch_bytes` does, and says where the rest begins.
INLINE Place carve_scratch(const Job *job, Memory *memory) {
    const ulong places = job->root.width + 1ul + KEYS_AT_ONCE;
    Place top = 0;
    memory->frames = (__global Frame *)carve(memory, &top, job->levels * sizeof(Frame));
    memory->found = (__global Candidate *)carve(memory, &top, places * sizeof(Candidate));
    memory->children = (__global Candidate *)carve(memory, &top, places * sizeof(Candidate));
    memory->witnesses = (__global Candidate *)carve(memory, &top, places * sizeof(Candidate));
    memory->perfect = (__global uint *)carve(memory, &top, places * 4);
    memory->path = (__global uint *)carve(memory, &top, places * 4);
    memory->counters = (__global uint *)carve(memory, &top, places * 4);
    memory->keys = (__global uint *)carve(memory, &top, places * 4);
    memory->places = (__global uint *)carve(memory, &top, places * 4);
    return top;
}

INLINE void prepare_worker(const Job *job, const Memory *memory, Place top) {
    FOR_LANES(entry, 0, job->root.width + 1) memory->counters[entry] = 0;
    FOR_LANES(cell, 0, job->report == TALLY ? TALLY_SIDE * TALLY_SIDE : 0) memory->tally[cell] = 0;
    if (IS_LEADER) {
        memory->frames[0] = job->root;
        memory->frames[0].top = top;
    }
}

INLINE void advance(const Job *job, const Memory *memory, SHARED Node *node, __global uint *tasks) {
    node->worker.status = next_step(job, memory, node, tasks);
    if (node->worker.status == RUNNING) begin_node(job, memory, node);
}

// Counts the parent's columns in the node's rows, and files them as children, witnesses or perfect.
INLINE Piece count_node(const Job *job, const Memory *memory, SHARED Node *node) {
    const bool bitmaps = node->counting && node->parent.words;
    const bool lists = node->counting && !node->parent.words;
    Piece piece = {0, 0, 0};
    if (bitmaps) mask_rows(memory, node);
    if (lists) {
        piece = gather_rows(job, memory, node);
        count_entries(memory, node, piece);
    }
    lanes_sync();
    if (bitmaps) count_columns(job, memory, node);
    if (lists && IS_LEADER) memory->counters[0] = 0;  // it counted the ends of rows
    lanes_sync();
    const bool in_counters = lists || (bitmaps && GPU_SHAPE);
    if (in_counters) sift_counters(job, memory, node, piece);
    lanes_sync();
    if (in_counters) file_found(job, memory, node);
    lanes_sync();
    return piece;
}

// Writes the node's record, and the columns and rows that its children will read.
INLINE void build_node(const Job *job, const Memory *memory, SHARED Node *node, Piece piece) {
    if (job->report == RECORDS && node->wanted) extend_path(job, memory, node);
    if (node->build && needs_sorting(node)) make_keys(memory, node);
    lanes_sync();
    if (node->record_at != NO_RECORD) write_members(memory, node);
    if (node->build) place_columns(memory, node);
    lanes_sync();
    if (renumbers(node)) {
        piece = renumber_entries(memory, node, piece);
        if (node->build == BUILD_LISTS) fill_occurrences(job, memory, node, piece);
        else fill_bitmaps(memory, node, piece);
    }
    lanes_sync();
    if (renumbers(node)) forget_numbers(memory, node);
}

// Returns whether the node now has narrower bitmaps.
INLINE bool squeeze_node(const Job *job, const Memory *memory, SHARED Node *node) {
    if (node->surveying) survey_rows(job, memory, node);
    lanes_sync();
    const bool squeezing = node->surveying && squeezes(job, memory, node);
    if (squeezing) squeeze_columns(job, memory, node);
    lanes_sync();
    if (squeezing) squeeze_rows(memory, node);
    lanes_sync();
    return squeezing;
}

// Each buffer after `tasks` holds an equal share for every group.
__kernel void search(const Job launched, __global uchar *root, __global const Column *root_columns,
                     __global uint *tasks, __global uchar *workers, __global uchar *arenas,
                     __global ulong *tallies, __global Record *records, __global uint *members) {
    BEGIN_KERNEL;
    const Job *job = &launched;
    __global Worker *saved = (__global Worker *)(workers + (ulong)GROUP * job->worker_bytes);
    Memory memory;
    memory.root = root;
    memory.root_columns = root_columns;
    memory.trail = (__global Step *)(saved + 1);
    memory.arena = arenas + GROUP * (job->arena_bytes + ARENA_SLACK);
    memory.tally = tallies + (job->report == TALLY ? GROUP * TALLY_SIDE * TALLY_SIDE : 0);
    memory.records = records + (ulong)GROUP * job->most_records;
    memory.members = members + (ulong)GROUP * job->member_places;
    const Place top = carve_scratch(job, &memory);
    if (saved->status == UNPREPARED) prepare_worker(job, &memory, top);

    SHARED Node shared;
    SHARED Node *node = &shared;
    if (IS_LEADER) {
        node->worker = (Worker){0, RUNNING, saved->depth, saved->floor, saved->pending, 0, 0, 0, 0};
        node->next_check = 1;
        node->members_used = node->surveying = 0;
        advance(job, &memory, node, tasks);
    }
    lanes_sync();

    while (node->worker.status == RUNNING) {
        const Piece piece = count_node(job, &memory, node);
        if (IS_LEADER) plan_node(job, &memory, node);
        lanes_sync();
        const bool fits = node->worker.status == RUNNING;
        build_node(job, &memory, node, piece);
        if (IS_LEADER && fits) look_ahead(job, &memory, node);
        lanes_sync();
        const bool squeezed = squeeze_node(job, &memory, node);
        if (IS_LEADER && fits) {
            if (squeezed) adopt_squeezed(&memory, node);
            node->surveying = false;
            end_node(&memory, node);
            advance(job, &memory, node, tasks);
        }
        lanes_sync();
    }

    if (IS_LEADER) {
        *saved = node->worker;
        atomic_inc(tasks + RESTING_WORKERS);
    }
}
