// From records to itemsets: one for each subset of a record's optional members.
//
// Every record knows where its output goes, so the records of one worker of the search are shared
// among `groups_per_worker` work-items here.

#include "state.cl"

typedef struct {
    ulong first_set, first_value;  // of this worker, in the output buffers
    uint records, values;
} WorkerOutput;

// Where one worker's itemsets go.
typedef struct {
    __global uchar *codes;
    __global long *ends, *counts;
    long values_before;
} Output;

INLINE void expand_by_members(const Job *job, Record record, __global const uint *members,
                              Output output, uint code_bytes) {
    size_t set = record.first_set, position = record.first_value;
    for (uint subset = 0; subset < 1u << record.optional;) {
        const uint length = record.required + count_bits(subset);
        if (length >= job->query.min_len) {
            const size_t end = position + length;
            uint chosen = subset;
            for (__global const uint *member = members; position < end; member++) {
                const uint optional = *member & 1;
                put_code(output.codes, position, *member >> 1, code_bytes);  // stays if chosen
                position += (chosen | ~optional) & 1;
                chosen >>= optional;
            }
            output.ends[set] = output.values_before + end;
            output.counts[set++] = record.count;
        }
        if (length < job->query.max_len) subset++;
        else if (subset) subset += subset & -subset;  // skips those that only add to this one
        else break;
    }
}

#if X86
#define CODES_AT_ONCE 16
typedef int Members __attribute__((ext_vector_type(CODES_AT_ONCE), aligned(4)));
typedef short ShortCodes __attribute__((ext_vector_type(CODES_AT_ONCE), aligned(2)));
typedef char ByteCodes __attribute__((ext_vector_type(CODES_AT_ONCE), aligned(1)));

// A whole vector is stored for each itemset, so the last one must end well before `stop_value`.
INLINE bool suits_vectors(const Job *job, Record record, uint stop_value) {
    const uint longest = record.required + record.optional;
    return record.required >= job->query.min_len &&
           longest <= min(job->query.max_len, (uint)CODES_AT_ONCE) &&
           record.first_value + (longest << record.optional) + CODES_AT_ONCE <= stop_value;
}

// Counts through the subsets to drop, with the last optional member as the lowest bit. Each step
// drops one more member and restores all later ones, so the itemset before that member stays.
INLINE void expand_by_vectors(Record record, __global const uint *members, Output output,
                              uint code_bytes) {
    typedef char Bytes __attribute__((vector_size(16)));
    const Members lanes = (Members)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const uint longest = record.required + record.optional;
    Members itemset = *(__global const Members *)members;
    const ByteCodes flags = __builtin_convertvector(itemset << 7, ByteCodes);
    uint optional = __builtin_ia32_pmovmskb128((Bytes)flags) & ((1u << longest) - 1);
    int places[MOST_OPTIONAL];
    for (uint bit = record.optional; bit--; optional &= optional - 1)
        places[bit] = __builtin_ctz(optional);

    size_t set = record.first_set, position = record.first_value;
    for (uint subset = 1, dropped = 0;; subset++) {
        const Members codes = itemset >> 1;
        __global uchar *target = output.codes + position * code_bytes;
        if (code_bytes == 1)
            *(__global ByteCodes *)target = __builtin_convertvector(codes, ByteCodes);
        else if (code_bytes == 2)
            *(__global ShortCodes *)target = __builtin_convertvector(codes, ShortCodes);
        else *(__global Members *)target = codes;
        position += longest - dropped;
        output.ends[set] = output.values_before + position;
        output.counts[set++] = record.count;
        if (subset >> record.optional) return;
        dropped = count_bits(subset);
        const Members stays = lanes <= places[__builtin_ctz(subset)] - (int)dropped;
        itemset = (itemset & stays) | (*(__global const Members *)(members + dropped) & ~stays);
    }
}
#endif

INLINE void expand_records(const Job *job, __global const Record *records, uint first, uint stop,
                           uint stop_value, __global const uint *members, Output output,
                           uint code_bytes) {
    for (uint index = first; index < stop; index++) {
        const Record record = records[index];
#if X86
        if (suits_vectors(job, record, stop_value)) {
            expand_by_vectors(record, members + record.first_member, output, code_bytes);
            continue;
        }
#endif
        expand_by_members(job, record, members + record.first_member, output, code_bytes);
    }
}

__kernel void expand(const Job launched, __global const WorkerOutput *shares,
                     uint groups_per_worker, __global const Record *records,
                     __global const uint *members, __global uchar *codes, __global long *ends,
                     __global long *counts, uint code_bytes, long values_before) {
    BEGIN_KERNEL;
    const Job *job = &launched;
    const ulong worker = GROUP / groups_per_worker, part = GROUP % groups_per_worker;
    const WorkerOutput share = shares[worker];
    records += worker * job->most_records;
    members += worker * job->member_places;
    const Output output = {codes + share.first_value * code_bytes, ends + share.first_set,
                           counts + share.first_set, values_before + share.first_value};
    const uint first = share.records * part / groups_per_worker;
    const uint stop = share.records * (part + 1) / groups_per_worker;
    const uint stop_value = stop < share.records ? records[stop].first_value : share.values;
    // A constant width lets the compiler make a loop for each.
    if (code_bytes == 1) expand_records(job, records, first, stop, stop_value, members, output, 1);
    if (code_bytes == 2) expand_records(job, records, first, stop, stop_value, members, output, 2);
    if (code_bytes == 4) expand_records(job, records, first, stop, stop_value, members, output, 4);
}
