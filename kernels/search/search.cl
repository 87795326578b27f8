// Depth-first search of subtrees of the prefix tree: Eclat, with GNVDF's reductions at every level.
//
// Each work-item is one worker with its own arena. It takes tasks from a shared counter until none
// is left, its budget is spent or its records are full, and the next launch goes on from there.

#include "plan.cl"
#include "tasks.cl"

INLINE __global uchar *carve(const Memory *memory, Place *top, ulong bytes) {
    *top += aligned(bytes);
    return memory->arena + *top - aligned(bytes);
}

// Lays out the arena's start, as the host's `scratch_bytes` does, and says where the rest begins.
INLINE Place carve_scratch(const Job *job, Memory *memory) {
    const ulong places = job->root.width + 1ul + COUNTERS_AT_ONCE;  // also for keys and planes
    Place top = 0;
    memory->frames = (__global Frame *)carve(memory, &top, job->levels * sizeof(Frame));
    memory->sorted_paths =
        (__global uint *)carve(memory, &top, (job->levels + 1) * KEYS_AT_ONCE * 4);
    memory->found = (__global Candidate *)carve(memory, &top, places * sizeof(Candidate));
    memory->children = (__global Candidate *)carve(memory, &top, places * sizeof(Candidate));
    memory->witnesses = (__global Candidate *)carve(memory, &top, places * sizeof(Candidate));
    memory->perfect = (__global uint *)carve(memory, &top, places * 4);
    memory->path = (__global uint *)carve(memory, &top, places * 4);
    memory->counters = (__global Counter *)carve(memory, &top, places * sizeof(Counter));
    memory->keys = (__global uint *)carve(memory, &top, places * 4);
    memory->places = (__global uint *)carve(memory, &top, places * 4);
    return top;
}

INLINE void prepare_worker(const Job *job, const Memory *memory, Place top) {
    for (uint entry = 0; entry <= job->root.width + COUNTERS_AT_ONCE; entry++)
        memory->counters[entry] = 0;
    if (job->query.report == TALLY)
        for (uint cell = 0; cell < TALLY_SIDE * TALLY_SIDE; cell++) memory->tally[cell] = 0;
    for (uint place = 0; place < KEYS_AT_ONCE; place++) memory->sorted_paths[place] = INT_MAX;
    Frame root = job->root;
    root.top = top;
    plan_tail(job, &root, memory->root_columns, 0, 0);
    memory->frames[0] = root;
}

// Counts the parent's columns in the node's rows, and files them as children, witnesses or perfect.
INLINE void count_node(const Job *job, const Memory *memory, Node *node) {
    if (node->parent.table_bits) {
        count_cells(job, memory, node);
    } else if (node->parent.words) {
        mask_rows(job, memory, node);
        count_columns(job, memory, node);
    } else if (gather_rows(job, memory, node)) {
        take_frequent(job, memory, node);
        file_found(job, memory, node);
    }
}

// Writes the columns and rows that the node's children will read.
INLINE void build_node(const Job *job, const Memory *memory, Node *node) {
    place_columns(job, memory, node);
    if (!renumbers(node)) return;
    if (node->frame.table_bits) tabulate_strip(job, memory, node);
    else if (node->census.build == BUILD_BITMAPS) fill_bitmaps(job, memory, node);
    else fill_occurrences(job, memory, node, renumber_strip(memory, node));
    forget_numbers(memory, node);
}

// A node that does not fit leaves no trace, and is visited again in more memory.
INLINE void visit_node(const Job *job, const Memory *memory, Node *node) {
    begin_node(job, memory, node);
    if (node->worker.status != RUNNING) return;
    if (is_tallied_at_once(job, node)) {
        tally_table(job, memory, node);
        end_node(job, memory, node);
        return;
    }
    if (node->census.counting) count_node(job, memory, node);
    plan_node(job, memory, node);
    if (node->worker.status != RUNNING) return;
    if (job->query.report == RECORDS && node->census.wanted) extend_path(job, memory, node);
    if (node->census.is_answer && job->query.report != TALLY) write_record(job, memory, node);
    if (node->census.build) build_node(job, memory, node);
    look_ahead(job, memory, node);
    if (may_squeeze(job, memory, node)) CALL_ON_COPY(squeeze_node, job, memory, node);
    end_node(job, memory, node);
}

// Apart from its kernel, since PoCL compiles a kernel's own code three times.
NOT_INLINE void run_worker(const Job *given, ulong group, uint groups, __global uchar *root,
                           __global const Column *root_columns, __global const Interval *intervals,
                           __global uint *tasks, __global uchar *workers, __global uchar *arenas,
                           __global ulong *tallies, __global Record *records,
                           __global uint *members) {
    const Job launched = *given;
    const Job *job = &launched;
    __global Worker *saved = (__global Worker *)(workers + group * job->worker_bytes);
    Memory memory;
    memory.workers = groups;
    memory.root = root;
    memory.root_columns = root_columns;
    memory.intervals = intervals;
    memory.trail = (__global Step *)(saved + 1);
    memory.arena = arenas + group * (job->arena_bytes + ARENA_SLACK);
    memory.tally = tallies + (job->query.report == TALLY ? group * TALLY_SIDE * TALLY_SIDE : 0);
    memory.records = records + group * job->most_records;
    memory.members = members + group * job->member_places;
    const Place top = carve_scratch(job, &memory);
    if (saved->status == UNPREPARED) prepare_worker(job, &memory, top);

    Node node;
    node.worker = (Worker){0, RUNNING, saved->depth, saved->floor, saved->pending, 0, 0, 0, 0};
    node.next_check = 1;
    node.members_used = 0;
    while (node.worker.status == RUNNING) {
        node.worker.status = next_step(job, &memory, &node, tasks);
        if (node.worker.status == RUNNING) visit_node(job, &memory, &node);
    }
    *saved = node.worker;
    atomic_inc(tasks + RESTING_WORKERS);
}

// Each buffer after `tasks` holds an equal share for every group.
__kernel void search(const Job job, __global uchar *root, __global const Column *root_columns,
                     __global const Interval *intervals, __global uint *tasks,
                     __global uchar *workers, __global uchar *arenas, __global ulong *tallies,
                     __global Record *records, __global uint *members) {
    BEGIN_KERNEL;
    run_worker(&job, GROUP, get_num_groups(0), root, root_columns, intervals, tasks, workers,
               arenas, tallies, records, members);
}
