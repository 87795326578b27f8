// The stages of the sweep for visits whose parent has bitmaps.
//
// A new frame keeps only the rows that can still change a count. These are the two reductions of
// GNVDF: a row with fewer than two children adds to no later count, and a row with all of them
// adds one to every count.

#include "state.cl"

#define WORDS_PER_RUN 16  // what one lane counts at most: more saves look-ups, fewer evens lanes
#define BATCH 4           // visits that are counted together
#define COLUMNS_A_FILL 64  // more saves setting up, fewer evens lanes

#define FOR_BATCH(each) _Pragma("unroll") for (uint each = 0; each < BATCH; each++)

// Neighbouring lanes share a long column, word by word, so that their reads coalesce.
INLINE uint team_for(uint words) { return (words + WORDS_PER_RUN - 1) / WORDS_PER_RUN; }

// Of one frame. The survey of a word goes through them all in one lane.
INLINE uint most_bitmaps(const Query *query) { return (1u << 18) / (4 + planes_of(query)); }

// Neighbouring visits with one parent are counted together, so that its columns are found and read
// once for them all. The first of such a batch has the parts, and no batch goes past this visit.
INLINE uint batch_stop(const Sweep *sweep, uint first) {
    return min(first - first % BATCH + BATCH, sweep->count);
}

// Files a column's count in one run of words, or adds it to those of the other runs.
INLINE void report_run(const Sweep *sweep, uint visit, Parent parent, uint column, uint count) {
    parent.column = sweep->visits[visit].task.column;
    parent.first = first_counted(&sweep->query, parent.column);
    if (column < parent.first || !sweep->visits[visit].census.counting) return;
    parent.item = parent.columns[parent.column];
    if (team_for(parent.shape.words) == 1) {
        file_column(sweep, visit, &parent, CANDIDATE(column, count, 0));
        return;
    }
    __global Cell *cells = sweep->cells + place_in(sweep, CELLS, visit);
    atomic_add(&cells[column - parent.first].count, count);
}

// Counts every pair of a visit and a column of its parent, from the last column back.
__kernel void count_words(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Ranges runs = ranges_of(sweep, WORD_RUNS);
    FOR_PARTS(run, runs) {
        const Task task = visits[run.owner].task;
        const Parent parent = parent_of(sweep, task);
        const uint team = team_for(parent.shape.words), member = run.index % team;
        const uint column = parent.shape.width - 1 - run.index / team;
        const Column other = parent.columns[column];
        uint size = 0, firsts[BATCH], counts[BATCH];
        FOR_BATCH(each) {
            const Task next = visits[min(run.owner + each, batch_stop(sweep, run.owner) - 1)].task;
            const bool belongs = next.frame == task.frame;
            size += belongs && run.owner + each < batch_stop(sweep, run.owner);
            firsts[each] = parent.columns[belongs ? next.column : task.column].first;
            counts[each] = member ? 0 : other.extra;
        }
        for (uint word = member; word < parent.shape.words; word += team) {
            __global const ulong *bits = parent.rows + word;
            const ulong holds = bits[other.first];
            FOR_BATCH(each)
                counts[each] +=
                    weigh(&sweep->query, bits[firsts[each]] & holds, bits, parent.shape.words);
        }
        const uint least = team == 1 ? sweep->query.min_count : 1;
        FOR_BATCH(each)
            if (each < size && counts[each] >= least)
                report_run(sweep, run.owner + each, parent, column, counts[each]);
    }
}

// Finds the rows to keep. On the way, a child's `extra` becomes the count of the visit with that
// child and all later ones, and a witness's takes in the rows that hold every child.
__kernel void survey_words(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    const Ranges words = ranges_of(sweep, SURVEYS);
    FOR_PARTS(word, words) {
        __global Visit *visit = visits + word.owner;
        const Parent parent = parent_of(sweep, visit->task);
        __global const ulong *bits = parent.rows + word.index;
        __global Column *own = ordered_columns(sweep, word.owner);
        const uint witnesses = visit->census.witnesses;
        const ulong rows = bits[parent.item.first];
        ulong some = 0, several = 0, all = rows;
        for (uint column = witnesses + visit->census.children; column--;) {
            const bool is_child = column >= witnesses;
            if (!all && (!is_child || !(rows & ~several))) break;  // nothing can change any more
            const ulong holds = bits[own[column].first], common = all & holds;
            if (common && (!is_child || looks_ahead(query)))
                atomic_add(&own[column].extra, weigh(query, common, bits, parent.shape.words));
            several |= is_child ? some & holds : 0;
            some |= is_child ? holds : 0;
            all = is_child ? common : all;
        }
        // With a witness, one child is enough to make a count.
        const ulong kept = rows & ~all & (is_condensed(query) ? some : several);
        const uint start = kept ? atomic_add(&visit->kept_rows, count_bits(kept)) : 0;
        if (all) atomic_add(&visit->full_rows, weigh(query, all, bits, parent.shape.words));
        surveys[word.number] = (Survey){kept, start, 0};
    }
}

// Squeezing costs more than copying, so it has to save a quarter.
INLINE uint narrowed_words(uint words, uint kept_rows) {
    return 4ul * words_for(kept_rows) <= 3ul * words ? words_for(kept_rows) : words;
}

// Moves the bits that a mask selects to the low end, in six steps whatever the mask. In step i the
// bits of `movers[i]` go 2^i places down. See "compress" in Warren, "Hacker's Delight".
#define SQUEEZE_STEPS 6
typedef struct {
    ulong movers[SQUEEZE_STEPS];
} Squeezer;

INLINE Squeezer squeezer_for(ulong mask) {
    Squeezer squeezer;
    ulong gaps = ~mask << 1;
#pragma unroll
    for (uint step = 0; step < SQUEEZE_STEPS; step++) {
        ulong odd = gaps;  // bits with an odd number of gaps below them
#pragma unroll
        for (uint doubling = 0; doubling < SQUEEZE_STEPS; doubling++) odd ^= odd << (1 << doubling);
        const ulong movers = squeezer.movers[step] = odd & mask;
        mask = (mask ^ movers) | movers >> (1 << step);
        gaps &= ~odd;
    }
    return squeezer;
}

INLINE ulong squeeze(const Squeezer *squeezer, ulong bits) {
#pragma unroll
    for (uint step = 0; step < SQUEEZE_STEPS; step++) {
        const ulong moving = bits & squeezer->movers[step];
        bits = (bits ^ moving) | moving >> (1 << step);
    }
    return bits;
}

// OpenCL 1.2 has 32-bit atomics only, and 64 bits at any offset touch up to three such halves.
INLINE void set_bits(__global ulong *bitmap, uint start, ulong bits) {
    __global uint *halves = (__global uint *)bitmap + start / 32;
    const uint low = (uint)bits << start % 32;
    const ulong high = bits >> (32 - start % 32);
    if (low) atomic_or(halves, low);
    if ((uint)high) atomic_or(halves + 1, (uint)high);
    if (high >> 32) atomic_or(halves + 2, (uint)(high >> 32));
}

INLINE uint fills_for(uint words, uint bitmaps) {
    return words * ((bitmaps + COLUMNS_A_FILL - 1) / COLUMNS_A_FILL);
}

// Writes the kept rows of one of the parent's words into some bitmaps of the new frame.
__kernel void fill_words(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Ranges fills = ranges_of(sweep, FILLS);
    FOR_PARTS(fill, fills) {
        const uint words = amount_of(sweep, SURVEYS, fill.owner), word = fill.index % words;
        const Survey survey = surveys[place_in(sweep, SURVEYS, fill.owner) + word];
        if (!survey.kept) continue;
        __global const Visit *visit = visits + fill.owner;
        const Parent parent = parent_of(sweep, visit->task);
        const Frame frame = *own_frame(sweep, fill.owner);
        __global const Column *own = ordered_columns(sweep, fill.owner) + visit->dropped;
        const bool squeezing = frame.shape.words < parent.shape.words;
        const Squeezer squeezer = squeezer_for(survey.kept);
        const uint planes = planes_of(&sweep->query), start = fill.index / words * COLUMNS_A_FILL;
        const uint stop = min(start + COLUMNS_A_FILL, planes + frame.shape.width);
        __global ulong *bitmap = target + frame.rows + start * frame.shape.words;
        for (uint each = start; each < stop; each++) {
            const uint first = each < planes ? each * parent.shape.words : own[each - planes].first;
            const ulong bits = (parent.rows + word)[first] & survey.kept;
            if (squeezing) set_bits(bitmap, survey.start, squeeze(&squeezer, bits));
            else bitmap[word] = bits;
            bitmap += frame.shape.words;
        }
    }
}
