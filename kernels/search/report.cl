// What the search tells the host about a node: a mark in the tally, or a record.

#include "../rank_sort.cl"
#include "state.cl"

INLINE Record own_record(const Job *job, const Node *node, uint skipped) {
    return record_of(&job->query, parent_shape(node), node->census.members, node->item.count,
                     skipped);
}

// A record's places count from the start of this worker's share.
INLINE void add_record(const Memory *memory, Node *node, Record record) {
    record.first_member = node->members_used;
    record.first_set = node->worker.sets;
    record.first_value = node->worker.values;
    memory->records[node->worker.records++] = record;
}

INLINE void tally_node(const Job *job, const Memory *memory, Node *node, uint skipped) {
    const Record record = own_record(job, node, skipped);
    if (fits_tally(record)) memory->tally[tally_cell(record)]++;
    else add_record(memory, node, record);
}

INLINE void extend_path(const Job *job, const Memory *memory, const Node *node) {
    __global const Column *columns = parent_columns(memory, node);
    __global uint *added = memory->path + node->parent.members;
    added[0] = 2 * node->item.code;
    for (uint index = 0; index < node->census.perfect; index++)
        added[1 + index] = 2 * columns[memory->perfect[index]].code + !is_condensed(&job->query);
#if X86
    __global Keys *sorted = (__global Keys *)memory->sorted_paths + node->worker.depth;
    Keys members = sorted[0];
    insert_key(&members, 2 * node->item.code);
    for (uint index = 1; index <= node->census.perfect; index++) insert_key(&members, added[index]);
    sorted[1] = members;
#endif
}

// Members go out in the order of their codes, so that every itemset made of them is in order too.
INLINE void write_members(const Memory *memory, Node *node) {
    const uint count = node->census.members;
    __global uint *members = memory->members + node->members_used;
    node->members_used += count;
#if X86
    if (count <= KEYS_AT_ONCE) {
        *(__global Keys *)members = ((__global Keys *)memory->sorted_paths)[node->worker.depth + 1];
        return;
    }
#endif
    rank_keys(memory->path, count, memory->places);
    for (uint index = 0; index < count; index++)
        members[memory->places[index]] = memory->path[index];
}

INLINE void write_record(const Job *job, const Memory *memory, Node *node) {
    const Record record = own_record(job, node, 0);
    const Yield yield = yield_of(&job->query, record);
    if (!yield.sets) return;
    add_record(memory, node, record);
    node->worker.sets += yield.sets;
    node->worker.values += yield.values;
    if (job->query.report == RECORDS) write_members(memory, node);
}
