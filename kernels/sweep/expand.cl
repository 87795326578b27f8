// From the sweep's records to itemsets, a lane for each itemset.
//
// The itemsets of a record come by length, so a lane can work out from its number alone which
// optional members it takes and where its codes go.

#include "../node.cl"
#include "spread.cl"

// Of `optional` members, `taken` are to be chosen. That can be done in `ways` ways, and this is
// way number `index`.
typedef struct {
    uint optional, taken, ways, index;
} Choice;

// Also moves `position` past the record's earlier itemsets.
INLINE Choice choice_for(const Query *query, Record record, uint index, uint *position) {
    Choice choice = {record.optional, 0, 1, index};
    for (;; choice.taken++) {
        const uint length = record.required + choice.taken;
        const uint earlier = length >= query->min_len ? min(choice.index, choice.ways) : 0;
        *position += earlier * length;
        if (length >= query->min_len && earlier < choice.ways) return choice;
        choice.index -= earlier;
        choice.ways = choice.ways * (choice.optional - choice.taken) / (choice.taken + 1);
    }
}

// A bit for each optional member, set if it is taken.
INLINE uint subset_of(Choice choice) {
    uint subset = 0;
    for (uint bit = 1; choice.taken; bit *= 2, choice.optional--) {
        const uint ways_with = choice.ways * choice.taken / choice.optional;
        const bool takes = choice.index < ways_with;
        subset |= takes ? bit : 0;
        choice.index -= takes ? 0 : ways_with;
        choice.ways = takes ? ways_with : choice.ways - ways_with;
        choice.taken -= takes;
    }
    return subset;
}

__kernel void expand_sets(const Query query, __global const Record *records, uint record_count,
                          __global const uint *members, __global uchar *codes, __global long *ends,
                          __global long *counts, uint code_bytes, long values_before, uint first,
                          uint stop) {
    const Ranges all_sets = {&records->first_set, sizeof(Record) / 4, 0, record_count, first, stop};
    FOR_PARTS(set, all_sets) {
        const Record record = records[set.owner];
        uint position = record.first_value;
        uint subset = subset_of(choice_for(&query, record, set.index, &position));
        for (uint index = 0; index < record.required + record.optional; index++) {
            const uint member = members[record.first_member + index], optional = member & 1;
            if ((subset | ~optional) & 1) put_code(codes, position++, member >> 1, code_bytes);
            subset >>= optional;
        }
        ends[set.number] = values_before + position;
        counts[set.number] = record.count;
    }
}
