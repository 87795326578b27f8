// The stages of the sweep that decide: what to count, what each visit is, and how large its frame.
// None of them changes a stack or a result, so a round can be cut short or begun again.

#include "sweep_bitmaps.cl"
#include "sweep_lists.cl"

#define COMPARISONS_AT_ONCE 64  // about as dear as a run of words

// One item more than there are visits ends each channel, and takes its total.
#define FOR_VISITS_AND_END(index) FOR_ITEMS(index, sweep->count + 1)

// Takes the round's tasks from the top of the source.
__kernel void open_visits(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    FOR_VISITS_AND_END(index) {
        uint slots = 0, counters = 0, runs = 0, rows = 0, words = 0;
        if (index < sweep->count) {
            const Task task = source_tasks[round.source_tasks - 1 - index];
            const Parent parent = parent_of(sweep, task);
            const Census census = open_census(query, parent.shape, task.column, parent.item.count);
            __global Visit *visit = visits + index;
            visit->task = task;
            visit->census = census;
            visit->kept_rows = visit->full_rows = visit->cursor = 0;
            visit->dropped = visit->left = visit->words = 0;
            if (census.counting && parent.shape.words) {
                words = parent.shape.words;
                slots = parent.shape.width - parent.first;
                runs = slots * team_for(words);
                counters = runs > slots ? slots : 0;
            } else if (census.counting) {
                rows = parent.item.extra;
                counters = cells_for_lists(sweep, &parent);
                const uint least_rows = WEIGHTED ? 1 : query->min_count;
                slots = min((ulong)counters, most_entries(sweep, &parent) / least_rows);
            }
        }
        const ulong comparisons = (ulong)slots * slots / COMPARISONS_AT_ONCE;
        channel_of(sweep, SLOTS)[index] = slots;
        channel_of(sweep, CELLS)[index] = counters;
        channel_of(sweep, WORD_RUNS)[index] = runs;
        channel_of(sweep, ROWS)[index] = rows;
        channel_of(sweep, COMPARISONS)[index] = (uint)min(comparisons, (ulong)UINT_MAX);
        channel_of(sweep, WORDS)[index] = words;
    }
}

// Files what the cells have counted, and empties them.
__kernel void sift_cells(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    const Ranges all_cells = ranges_of(sweep, CELLS);
    FOR_ITEMS(number, all_cells.parts) {
        const Cell cell = cells[number];
        if (cell.count) cells[number].count = 0;
        if (cell.count < query->min_count) continue;
        const uint visit = owner_between(all_cells, 0, all_cells.owners, number);
        const Parent parent = parent_of(sweep, visits[visit].task);
        const uint column =
            cell.entry ? cell.entry - 1 : parent.first + number - start_of(all_cells, visit);
        file_column(sweep, visit, &parent, CANDIDATE(column, cell.count, cell.rows));
    }
}

__kernel void judge_visits(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    FOR_VISITS_AND_END(index) {
        uint width = 0, words = 0;
        if (index < sweep->count) {
            __global Visit *visit = visits + index;
            const Parent parent = parent_of(sweep, visit->task);
            Census census = visit->census;
            visit->ordered = census.children;
            if (searches_perfect(query, parent.shape, census.perfect)) {
                census.children += census.perfect;
                census.child_entries += census.perfect * parent.item.extra;
                census.perfect = 0;
            }
            judge(query, parent.shape, &census, parent.item.extra, words_for(parent.item.extra));
            visit->census = census;
            width = census.build ? census.witnesses + census.children : 0;
            words = census.build == BUILD_NARROWED ? parent.shape.words : 0;
        }
        channel_of(sweep, COLUMNS)[index] = width;
        channel_of(sweep, SURVEYS)[index] = words;
    }
}

INLINE ulong rarity(Candidate child) { return (ulong)child.count << 32 | child.column; }

// Puts the rarest child first. Under lists, `first` names the parent's column, and `extra`
// its rows.
__kernel void order_columns(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Ranges all_columns = ranges_of(sweep, COLUMNS);
    FOR_PARTS(part, all_columns) {
        __global const Visit *visit = visits + part.owner;
        const Parent parent = parent_of(sweep, visit->task);
        const uint witnesses = visit->census.witnesses, ordered = visit->ordered;
        const uint slots = place_in(sweep, SLOTS, part.owner), child = part.index - witnesses;
        uint place = part.index;
        Candidate own;
        if (part.index < witnesses) {
            own = found[place_in(sweep, SLOTS, part.owner + 1) - 1 - part.index];
        } else if (child >= ordered) {
            const uint adopted = perfect[slots + child - ordered];
            own = CANDIDATE(adopted, parent.item.count, parent.item.extra);
        } else {
            own = found[slots + child];
            place = witnesses;
            for (uint other = 0; other < ordered; other++)
                place += rarity(found[slots + other]) < rarity(own);
        }
        Column column = parent.columns[own.column];
        column.count = own.count;
        if (!parent.shape.words) {
            column.first = own.column;
            column.extra = ROWS_OF(own);
        }
        ordered_columns(sweep, part.owner)[place] = column;
    }
}

// How many of the last children are frequent all together.
INLINE uint frequent_suffix(const Query *query, const Census *census, __global const Column *own,
                            uint count) {
    __global const Column *last = own + census->witnesses + census->children - 1;
    if (census->build != BUILD_NARROWED)
        return assured_suffix(query, last, census->children, count);
    uint size = 1;
    while (size < census->children && (last - size)->extra >= query->min_count) size++;
    return size;
}

// A witness that misses a row which counts for every child is a perfect extension of nothing
// below. The others gather next to the children. Returns how many places that frees.
INLINE uint drop_witnesses(__global Column *own, uint witnesses, uint in_every_count) {
    uint dropped = witnesses;
    for (uint index = witnesses; index--;)
        if (own[index].extra >= in_every_count) own[--dropped] = own[index];
    return dropped;
}

INLINE uint header_units(const Query *query, uint width, uint members) {
    const ulong member_bytes = query->report == RECORDS ? 4ul * members : 0;
    return units_for(sizeof(Frame) + width * sizeof(Column) + member_bytes);
}

INLINE uint row_units(const Query *query, const Visit *visit, uint width, uint rows) {
    const Census census = visit->census;
    if (census.build != BUILD_LISTS)
        return units_for(8ul * (planes_of(query) + width) * visit->words);
    const ulong heads = (1ul + WEIGHTED) * rows;
    return units_for(4 * (heads + 2ul * census.child_entries + census.witness_entries));
}

INLINE Record record_for(const Query *query, const Parent *parent, const Census *census,
                         uint left) {
    const uint skipped = counts_all(query) ? census->children - left : 0;
    return record_of(query, parent->shape, census->members, parent->item.count, skipped);
}

// Decides which children are left to visit, and in how many words.
INLINE void settle(const Sweep *sweep, uint index, const Parent *parent, Visit *visit) {
    const Query *query = &sweep->query;
    const Census *census = &visit->census;
    __global Column *own = ordered_columns(sweep, index);
    visit->left = census->children;
    if (looks_ahead(query))
        visit->left -=
            skipped_of_suffix(query, frequent_suffix(query, census, own, parent->item.count));
    if (census->build == BUILD_BITMAPS) visit->words = words_for(parent->item.extra);
    if (census->build != BUILD_NARROWED) return;
    visit->words = narrowed_words(parent->shape.words, visit->kept_rows);
    if (query->target == CLOSED && visit->full_rows)
        visit->dropped =
            drop_witnesses(own, census->witnesses, parent->item.extra + visit->full_rows);
}

__kernel void settle_visits(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    FOR_VISITS_AND_END(index) {
        uint units = 0, left = 0, fills = 0, heads = 0, members = 0;
        Yield yield = {0, 0};
        if (index < sweep->count) {
            Visit visit = visits[index];
            const Parent parent = parent_of(sweep, visit.task);
            if (visit.census.build) settle(sweep, index, &parent, &visit);
            visits[index].left = left = visit.left;
            visits[index].words = visit.words;
            visits[index].dropped = visit.dropped;
            if (left) {
                const uint width = visit.census.witnesses - visit.dropped + visit.census.children;
                units = add_sat(header_units(query, width, visit.census.members),
                                row_units(query, &visit, width, parent.item.extra));
                fills = amount_of(sweep, SURVEYS, index);
            }
            const Record record = record_for(query, &parent, &visit.census, left);
            if (visit.census.is_answer && query->report != TALLY) yield = yield_of(query, record);
            heads = query->report == TALLY ? visit.census.is_answer && !fits_tally(record)
                                           : yield.sets != 0;
            members = heads || left ? visit.census.members : 0;
        }
        channel_of(sweep, UNITS)[index] = units;
        channel_of(sweep, TASKS)[index] = left;
        channel_of(sweep, FILLS)[index] = fills;
        channel_of(sweep, HEADS)[index] = heads;
        if (query->report == TALLY) continue;
        channel_of(sweep, SETS)[index] = yield.sets;
        channel_of(sweep, VALUES)[index] = yield.values;
        channel_of(sweep, MEMBERS)[index] = query->report == RECORDS ? members : 0;
    }
}

// One lane finds how many visits stay within the limits of the channels below `stop`. The first
// visit always does.
__kernel void cut_round(SWEEP_PARAMETERS, uint stop, __global Ledger *ledger) {
    BEGIN_STAGE;
    if (get_global_id(0)) return;
    uint kept = sweep->count;
#pragma unroll  // a variable index would move the limits out of registers
    for (uint channel = 0; channel < CHANNELS; channel++) {
        const uint limit = round.limits[channel];
        if (channel < stop && place_in(sweep, channel, kept) > limit)
            kept = max(owner_between(ranges_of(sweep, channel), 0, kept, limit), 1u);
    }
    for (uint channel = 0; channel < CHANNELS; channel++) {
        ledger->wanted[channel] = channel < stop ? place_in(sweep, channel, sweep->count) : 0;
        ledger->totals[channel] = channel < stop ? place_in(sweep, channel, kept) : 0;
    }
    const uint waiting = round.source_tasks - kept;
    ledger->visits = kept;
    ledger->source_units = waiting ? parent_of(sweep, source_tasks[waiting - 1]).frame->end : 0;
}
