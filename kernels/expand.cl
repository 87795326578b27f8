// From records to itemsets: one for each subset of a record's optional members.
//
// Every record knows where its output goes, so the lanes take records independently. Each worker
// of the search gets `groups_per_worker` groups here.

#include "search_state.cl"

typedef struct {
    ulong first_set, first_value;  // of this worker, in the output buffers
    ulong records;
} Harvest;

INLINE void put_code(__global uchar *codes, size_t position, uint code, uint code_bytes) {
    if (code_bytes == 1) codes[position] = (uchar)code;
    else if (code_bytes == 2) ((__global ushort *)codes)[position] = (ushort)code;
    else ((__global uint *)codes)[position] = code;
}

INLINE void expand_record(const Job *job, Record record, __global const uint *members,
                          __global uchar *codes, uint code_bytes, __global long *ends,
                          long values_before, __global long *counts) {
    size_t set = record.first_set, position = record.first_value;
    for (uint subset = 0; subset < 1u << record.optional;) {
        const uint length = record.required + count_bits(subset);
        if (length >= job->min_len) {
            const size_t end = position + length;
            uint chosen = subset;
            for (__global const uint *member = members; position < end; member++) {
                const uint optional = *member & 1;
                put_code(codes, position, *member >> 1, code_bytes);  // stays only if chosen
                position += (chosen | ~optional) & 1;
                chosen >>= optional;
            }
            ends[set] = values_before + end;
            counts[set++] = record.count;
        }
        if (length < job->max_len) subset++;
        else if (subset) subset += subset & -subset;  // skips those that only add to this one
        else break;
    }
}

__kernel void expand(const Job launched, __global const Harvest *harvests, uint groups_per_worker,
                     __global const Record *records, __global const uint *members,
                     __global uchar *codes, __global long *ends, __global long *counts,
                     uint code_bytes, long values_before) {
    const Job *job = &launched;
    const ulong worker = GROUP / groups_per_worker, part = GROUP % groups_per_worker;
    const Harvest harvest = harvests[worker];
    records += worker * job->most_records;
    members += worker * ((ulong)job->most_members + job->longest_row);
    codes += harvest.first_value * code_bytes;
    ends += harvest.first_set;
    counts += harvest.first_set;
    values_before += harvest.first_value;
    const uint first = harvest.records * part / groups_per_worker;
    const uint stop = harvest.records * (part + 1) / groups_per_worker;
    FOR_LANES(index, first, stop) {
        const Record record = records[index];
        __global const uint *own = members + record.first_member;
        if (code_bytes == 1) expand_record(job, record, own, codes, 1, ends, values_before, counts);
        else if (code_bytes == 2) expand_record(job, record, own, codes, 2, ends, values_before, counts);
        else expand_record(job, record, own, codes, 4, ends, values_before, counts);
    }
}
