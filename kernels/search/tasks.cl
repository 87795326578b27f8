// Which node a worker visits next, and when it stops.
//
// A task is a path from the root, as the child taken at each level. The worker rebuilds the nodes
// on the path without reporting them, then searches the subtree at its end. So children must come
// in the same order on every device.

#include "tail.cl"

#define WORK_BETWEEN_CHECKS 32768
#define WORK_PER_NODE 100

// The head of the task buffer. Then come count + 1 offsets, and the steps of all paths.
enum { NEXT_TASK, RESTING_WORKERS, TASK_COUNT, TASK_OFFSETS };

INLINE bool take_task(const Memory *memory, Worker *worker, __global uint *tasks) {
    const uint task = atomic_inc(tasks + NEXT_TASK), count = tasks[TASK_COUNT];
    if (task >= count) return false;
    __global const uint *offsets = tasks + TASK_OFFSETS;
    __global const uint *path = offsets + count + 1 + offsets[task];
    const uint length = offsets[task + 1] - offsets[task];
    uint built = 0;  // the last task may have left the first nodes in place
    while (built < min(worker->depth, length - 1) && memory->trail[built].taken == path[built])
        built++;
    for (uint level = built; level < length; level++) memory->trail[level] = (Step){path[level], 0};
    worker->depth = built;
    worker->floor = length - 1;
    worker->pending = length - built;
    worker->tasks++;
    return true;
}

INLINE bool must_pause(const Job *job, const Memory *memory, Node *node, __global uint *tasks) {
    if (node->worker.records == job->most_records || node->worker.values >= job->most_values ||
        node->members_used > job->most_members)
        return true;
    const ulong work = node->worker.work;
    if (work < node->next_check) return false;
    node->next_check = work + min((ulong)WORK_BETWEEN_CHECKS, job->budget);
    if (work >= job->budget) return true;
    return work >= job->patience && 3 * atomic_or(tasks + RESTING_WORKERS, 0u) >= memory->workers;
}

INLINE uint next_step(const Job *job, const Memory *memory, Node *node,
                      __global uint *tasks) {
    Worker *worker = &node->worker;
    if (must_pause(job, memory, node, tasks)) return PAUSED;
    if (worker->pending) return RUNNING;
    __global Step *trail = memory->trail;
    uint depth = worker->depth;
    while (depth > worker->floor && !trail[depth].left) depth--;
    worker->depth = depth;
    if (!trail[depth].left) return take_task(memory, worker, tasks) ? RUNNING : IDLE;
    trail[depth].taken = --trail[depth].left;
    worker->pending = 1;
    return RUNNING;
}

// Loads the node that the trail names, and decides what must be counted for it.
INLINE void begin_node(const Job *job, const Memory *memory, Node *node) {
    const uint depth = node->worker.depth;
    node->parent = memory->frames[depth];
    node->column = node->parent.witnesses + memory->trail[depth].taken;
    node->item = parent_columns(memory, node)[node->column];
    node->census = open_census(&job->query, parent_shape(node), node->column, node->item.count);
    if (node->parent.tail_bits && node->census.counting) enter_tail(job, memory, node);
    node->frame = node->parent;
    node->first = first_counted(&job->query, node->column);
    node->strip_entries = node->found = 0;
    node->worker.work += WORK_PER_NODE;

    if (node->parent.table_bits) {
        node->frame.selection |= node->item.first;
    } else if (node->census.counting && node->parent.words) {
        node->frame.selection = node->parent.selection == NO_MASK
                                    ? node->parent.rows + 8ul * node->item.first
                                    : reserve(node, 8ul * node->parent.words);
        const ulong planes = planes_of(&job->query);
        if (node->frame.top + 8 * planes * node->parent.words > job->arena_bytes)
            node->worker.status = OUT_OF_ARENA;
        node->worker.work +=
            (node->parent.width - node->first) * (node->parent.words * (1 + planes) + 8);
    }
}

// Makes the node the innermost frame, if it has children to visit.
INLINE void end_node(const Job *job, const Memory *memory, Node *node) {
    Worker *worker = &node->worker;
    if (node->left) {
        worker->depth++;
        worker->pending--;
        plan_tail(job, &node->frame, own_columns(memory, node), worker->depth,
                  node->census.children - node->left);
        memory->frames[worker->depth] = node->frame;
        if (!worker->pending) memory->trail[worker->depth].left = node->left;
    } else {
        worker->pending = 0;
        worker->floor = min(worker->floor, worker->depth);
    }
}
