// Itemsets split into the two sides of rules, where every subset of an itemset has a number.
//
// Both sides start as the whole itemset. From its last position to its first, the item there
// leaves one of them, so the items still to be decided keep their positions in both. `links` has,
// for each item of each set, the number of the set without it.
//
// A work-item is a worker with a run of `roots` and a region of the output. Any group size.

#include "lanes.cl"

#define LONGEST 16  // items in a root

// What an item may do.
enum { IN_ANTECEDENT = 1, IN_CONSEQUENT = 2 };

typedef struct {
    long next, stop;  // in `roots`
    long written, tried;  // in the latest launch
} Worker;

typedef struct {
    int antecedent, consequent;
    uint undecided, crossed;  // numbers of items
} Split;

// The place of a count among the ascending `distinct` ones.
INLINE uint place_of(long count, __global const long *distinct, uint size) {
    uint low = 0;
    for (; size > 1; size -= size / 2) low += distinct[low + size / 2] <= count ? size / 2 : 0;
    return low;
}

// `roles` has an entry for each item of each set, like `links`. `ceilings` has the highest count
// of an antecedent for each distinct count of an itemset. A worker begins no root after `quota`
// rules or `budget` steps, and its region has `room` for the rules of the last that it begins.
__kernel void split_itemsets(__global Worker *workers, uint worker_count, __global const int *roots,
                             __global const long *offsets, __global const int *links,
                             __global const long *counts, __global const uchar *roles,
                             __global const uchar *may_be_antecedent, __global const long *distinct,
                             uint distinct_count, uint most_kept, uint most_crossed,
                             __global const long *ceilings, uint quota, uint budget, uint room,
                             __global long *rule_counts, __global int *antecedents,
                             __global int *consequents) {
    BEGIN_KERNEL;
    const size_t own = get_global_id(0), first = own * room;
    if (own >= worker_count) return;
    Worker worker = workers[own];
    worker.written = worker.tried = 0;
    for (uint steps = 0; worker.next < worker.stop && worker.written < quota && steps < budget;) {
        const int whole = roots[worker.next++];
        const uint length = (uint)(offsets[whole + 1] - offsets[whole]);
        const long count = counts[whole];
        const long ceiling = ceilings[place_of(count, distinct, distinct_count)];
        __global const uchar *role = roles + offsets[whole];

        Split waiting[LONGEST];  // each has fewer undecided items than the one before
        waiting[0] = (Split){whole, whole, length, 0};
        for (uint depth = 1; depth;) {
            Split split = waiting[--depth];
            __global const int *shorter = links + offsets[split.antecedent];
            steps += split.undecided + 1;
            // All the undecided items stay in the antecedent, and each may cross in another split.
            uint position = split.undecided;
            for (; position; position--) {
                const uint kept = length - position - split.crossed, at = position - 1;
                const Split other = {shorter[at], split.consequent, at, split.crossed + 1};
                const bool may_cross = role[at] & IN_CONSEQUENT && other.crossed <= most_crossed;
                if (may_cross && counts[other.antecedent] <= ceiling) waiting[depth++] = other;
                if (!(role[at] & IN_ANTECEDENT) || kept >= most_kept) break;
                split.consequent = links[offsets[split.consequent] + at];
            }
            worker.tried++;
            const bool has_both_sides = split.crossed && split.crossed < length;
            if (position || !has_both_sides || !may_be_antecedent[split.antecedent]) continue;
            const size_t place = first + worker.written++;
            rule_counts[place] = count;
            antecedents[place] = split.antecedent, consequents[place] = split.consequent;
        }
    }
    workers[own] = worker;
}
