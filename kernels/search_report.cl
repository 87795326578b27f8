// What the search tells the host about a node: a mark in the tally, or a record.

#include "rank_sort.cl"
#include "search_state.cl"

typedef struct {
    uint sets, values;
} Yield;

// The itemsets of a wanted length that a record stands for, and their items in all.
INLINE Yield yield_of(const Job *job, uint required, uint optional) {
    if (required >= job->min_len && required + optional <= job->max_len)
        return (Yield){1u << optional, ((2 * required + optional) << optional) / 2};
    Yield yield = {0, 0};
    for (uint taken = 0, ways = 1; taken <= optional; taken++) {
        if (required + taken >= job->min_len && required + taken <= job->max_len) {
            yield.sets += ways;
            yield.values += ways * (required + taken);
        }
        ways = ways * (optional - taken) / (taken + 1);
    }
    return yield;
}

INLINE void add_record(const Memory *memory, SHARED Node *node, uint required, uint optional) {
    SHARED Worker *worker = &node->worker;
    memory->records[worker->records++] = (Record){
        node->item.count, required, optional, node->members_used, worker->sets, worker->values};
}

INLINE uint required_members(const Job *job, SHARED const Node *node) {
    return is_condensed(job) ? node->frame.members : node->worker.depth + 1;
}

// Counts the node, with `free_children` that may be added or not like perfect extensions.
INLINE void tally_node(const Job *job, const Memory *memory, SHARED Node *node,
                       uint free_children) {
    const uint required = required_members(job, node);
    const uint optional = node->frame.members - required + free_children;
    if ((required | optional) < TALLY_SIDE) memory->tally[required * TALLY_SIDE + optional]++;
    else add_record(memory, node, required, optional);
}

INLINE void open_record(const Job *job, const Memory *memory, SHARED Node *node) {
    const uint required = required_members(job, node), optional = node->frame.members - required;
    const Yield yield = yield_of(job, required, optional);
    if (!yield.sets) return;
    add_record(memory, node, required, optional);
    node->worker.sets += yield.sets;
    node->worker.values += yield.values;
    if (job->report == RECORDS) {
        node->record_at = node->members_used;
        node->members_used += node->frame.members;
    }
}

INLINE void extend_path(const Job *job, const Memory *memory, SHARED const Node *node) {
    __global const Column *columns = parent_columns(memory, node);
    __global uint *added = memory->path + node->parent.members;
    if (IS_LEADER) added[0] = 2 * node->item.code;
    FOR_LANES(index, 0, node->perfect)
        added[1 + index] = 2 * columns[memory->perfect[index]].code + !is_condensed(job);
}

// Members go out in the order of their codes, so that every itemset made of them is in order too.
INLINE void write_members(const Memory *memory, SHARED const Node *node) {
    const uint count = node->frame.members;
    __global uint *members = memory->members + node->record_at;
    rank_keys(memory->path, count, memory->places);
    FOR_LANES(index, 0, count) members[memory->places[index]] = memory->path[index];
}
