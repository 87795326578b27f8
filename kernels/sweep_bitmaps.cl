// The stages of the sweep for visits whose parent has bitmaps.
//
// A new frame keeps only the rows that can still change a count. These are the two reductions of
// GNVDF: a row with fewer than two children adds to no later count, and a row with all of them
// adds one to every count.

#include "sweep_state.cl"

#define WORDS_PER_RUN 16  // what one lane counts at most: more saves look-ups, fewer evens lanes

// Neighbouring lanes share a long column, word by word, so that their reads coalesce.
INLINE uint team_for(uint words) { return (words + WORDS_PER_RUN - 1) / WORDS_PER_RUN; }

// Counts every pair of a visit and a column of its parent.
__kernel void count_words(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Ranges runs = ranges_of(sweep, WORD_RUNS);
    FOR_PARTS(run, runs) {
        const Parent parent = parent_of(sweep, visits[run.owner].task);
        const uint team = team_for(parent.shape.words);
        const uint counted = run.index / team, member = run.index % team;
        const Column other = parent.columns[parent.first + counted];
        uint count = member ? 0 : other.extra;
        for (uint word = member; word < parent.shape.words; word += team) {
            __global const ulong *bits = parent.rows + word;
            const ulong common = bits[parent.item.first] & bits[other.first];
            count += weigh(&sweep->query, common, bits, parent.shape.words);
        }
        if (team == 1)
            file_column(sweep, run.owner, &parent, CANDIDATE(parent.first + counted, count, 0));
        else if (count)
            atomic_add(&cells[place_in(sweep, CELLS, run.owner) + counted].count, count);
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
            if (!is_child && !all) break;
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

// Writes the kept rows of one of the parent's words into every bitmap of the new frame.
__kernel void fill_words(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Ranges words = ranges_of(sweep, FILLS);
    FOR_PARTS(word, words) {
        const Survey survey = surveys[place_in(sweep, SURVEYS, word.owner) + word.index];
        if (!survey.kept) continue;
        __global const Visit *visit = visits + word.owner;
        const Parent parent = parent_of(sweep, visit->task);
        const Frame frame = *own_frame(sweep, word.owner);
        __global const Column *own = ordered_columns(sweep, word.owner) + visit->dropped;
        const bool squeezing = frame.shape.words < parent.shape.words;
        const Squeezer squeezer = squeezer_for(survey.kept);
        __global ulong *bitmap = target + frame.rows;
        const uint planes = planes_of(&sweep->query);
        for (uint each = 0; each < planes + frame.shape.width; each++) {
            const uint first = each < planes ? each * parent.shape.words : own[each - planes].first;
            const ulong bits = (parent.rows + word.index)[first] & survey.kept;
            if (squeezing) set_bits(bitmap, survey.start, squeeze(&squeezer, bits));
            else bitmap[word.index] = bits;
            bitmap += frame.shape.words;
        }
    }
}
