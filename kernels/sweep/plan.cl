// The stages of the sweep that decide: what to count, what each visit is, and how large its frame.
// None of them changes a stack or a result, so a round can be cut short or begun again.

#include "bitmaps.cl"
#include "lists.cl"
#include "tables.cl"

// In one part of the channel LONG_LOOPS.
#define COMPARISONS_AT_ONCE 64
#define ENTRIES_AT_ONCE 128
#define LONGEST_LOOP (1u << 16)  // over the children of a visit, in one lane

// One item more than there are visits ends each channel, and takes its total.
#define FOR_VISITS_AND_END(index) FOR_ITEMS(index, sweep->count + 1)

// The columns that a visit counts for its batch: none, unless it is the first.
INLINE uint columns_for_batch(const Sweep *sweep, __global const Task *top, uint index,
                              const Parent *parent) {
    const uint frame = (top - index)->frame;
    if (index % BATCH && (top - (index - 1))->frame == frame) return 0;
    const uint stop = batch_stop(sweep, index);
    uint first = parent->shape.width;
    for (uint each = index; each < stop && (top - each)->frame == frame; each++) {
        const uint column = (top - each)->column, count = parent->columns[column].count;
        if (open_census(&sweep->query, parent->shape, column, count).counting)
            first = min(first, first_counted(&sweep->query, column));
    }
    return parent->shape.width - first;
}

// Takes the round's tasks from the top of the source.
__kernel void open_visits(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    __global const Task *top = source_tasks + round.source_tasks - 1;
    FOR_VISITS_AND_END(index) {
        uint slots = 0, counters = 0, runs = 0, rows = 0, words = 0;
        ulong loops = 0;
        if (index < sweep->count) {
            const Task task = *(top - index);
            const Parent parent = parent_of(sweep, task);
            const Census census = open_census(query, parent.shape, task.column, parent.item.count);
            __global Visit *visit = visits + index;
            visit->task = task;
            visit->census = census;
            visit->kept_rows = visit->full_rows = visit->cursor = 0;
            visit->dropped = visit->left = visit->tabled = visit->words = 0;
            if (parent.shape.words)
                runs = columns_for_batch(sweep, top, index, &parent) * team_for(parent.shape.words);
            if (census.counting && parent.shape.words) {
                words = parent.shape.words;
                slots = parent.shape.width - parent.first;
                counters = team_for(words) > 1 ? slots : 0;
            } else if (census.counting) {
                rows = parent.item.extra;
                counters = cells_for_lists(sweep, &parent);
                const uint least_rows = WEIGHTED ? 1 : query->min_count;
                slots = min((ulong)counters, most_entries(sweep, &parent) / least_rows);
                loops = most_entries(sweep, &parent) / ENTRIES_AT_ONCE;
            }
            loops += (ulong)slots * (slots + parent.shape.members) / COMPARISONS_AT_ONCE;
        }
        channel_of(sweep, SLOTS)[index] = slots;
        channel_of(sweep, CELLS)[index] = counters;
        channel_of(sweep, WORD_RUNS)[index] = runs;
        channel_of(sweep, ROWS)[index] = rows;
        channel_of(sweep, LONG_LOOPS)[index] = (uint)min(loops, (ulong)UINT_MAX);
        channel_of(sweep, WORDS)[index] = words;
    }
}

// Files what the cells have counted, and empties them.
__kernel void file_cells(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    const Ranges all_cells = ranges_of(sweep, CELLS);
    FOR_ITEMS(item, all_cells.stop - all_cells.first) {
        const uint number = all_cells.first + item;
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
            width = census.build ? census.witnesses + census.children : 0;
            if (census.build == BUILD_BITMAPS && width > most_bitmaps(query))
                census.build = BUILD_LISTS;
            visit->census = census;
            words = census.build == BUILD_NARROWED ? parent.shape.words : 0;
        }
        channel_of(sweep, COLUMNS)[index] = width;
        channel_of(sweep, SURVEYS)[index] = words;
    }
}

INLINE ulong rarity(Candidate child) { return (ulong)child.count << 32 | child.column; }

// Puts the rarest child first, in each stretch of LONGEST_LOOP: any order gives the same sets.
// Under lists, `first` names the parent's column, and `extra` its rows.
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
            const uint first = child - child % LONGEST_LOOP;
            place = witnesses + first;
            for (uint other = first; other < min(first + LONGEST_LOOP, ordered); other++)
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
INLINE uint frequent_suffix(const Query *query, const Census *census, __global const Column *last,
                            uint count) {
    if (census->build != BUILD_NARROWED)
        return assured_suffix(query, last, min(census->children, LONGEST_LOOP), count);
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

INLINE Record record_for(const Query *query, const Parent *parent, const Visit *visit) {
    const bool skips = counts_all(query) && !visit->tabled;
    const uint skipped = skips ? visit->census.children - visit->left : 0;
    return record_of(query, parent->shape, visit->census.members, parent->item.count, skipped);
}

// Decides which children are left to visit, and in how many words.
INLINE void settle(const Sweep *sweep, uint index, const Parent *parent, Visit *visit) {
    const Query *query = &sweep->query;
    const Census *census = &visit->census;
    __global Column *own = ordered_columns(sweep, index);
    visit->left = census->children;
    if (looks_ahead(query)) {
        __global const Column *last = own + census->witnesses + census->children - 1;
        const uint suffix = frequent_suffix(query, census, last, parent->item.count);
        visit->left -= skipped_of_suffix(query, sweep->intervals, last, suffix);
    }
    if (census->build == BUILD_BITMAPS) visit->words = words_for(parent->item.extra);
    if (census->build == BUILD_NARROWED)
        visit->words = narrowed_words(parent->shape.words, visit->kept_rows);
    if (query->target == CLOSED && visit->full_rows)
        visit->dropped =
            drop_witnesses(own, census->witnesses, parent->item.extra + visit->full_rows);
    visit->tabled = table_bits_for(query, visit, census->children - visit->left);
    if (visit->tabled) visit->left = census->children - visit->tabled;
}

__kernel void settle_visits(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    FOR_VISITS_AND_END(index) {
        uint units = 0, left = 0, fills = 0, blocks = 0, heads = 0, members = 0;
        Yield yield = {0, 0};
        if (index < sweep->count) {
            Visit visit = visits[index];
            const Parent parent = parent_of(sweep, visit.task);
            if (visit.census.build) settle(sweep, index, &parent, &visit);
            visits[index].left = left = visit.left;
            visits[index].words = visit.words;
            visits[index].dropped = visit.dropped;
            visits[index].tabled = visit.tabled;
            blocks = blocks_in(visit.tabled);
            if (left || blocks) {
                const uint width = visit.census.witnesses - visit.dropped + visit.census.children;
                units = add_sat(header_units(query, width, visit.census.members),
                                row_units(query, &visit, width, parent.item.extra));
                fills = fills_for(amount_of(sweep, SURVEYS, index), planes_of(query) + width);
            }
            const Record record = record_for(query, &parent, &visit);
            if (visit.census.is_answer && query->report != TALLY) yield = yield_of(query, record);
            heads = query->report == TALLY ? visit.census.is_answer && !fits_tally(record)
                                           : yield.sets != 0;
            members = heads || left ? visit.census.members : 0;
        }
        channel_of(sweep, UNITS)[index] = units;
        channel_of(sweep, TASKS)[index] = left;
        channel_of(sweep, FILLS)[index] = fills;
        channel_of(sweep, BLOCKS)[index] = blocks;
        channel_of(sweep, HEADS)[index] = heads;
        if (query->report == TALLY) continue;
        channel_of(sweep, SETS)[index] = yield.sets;
        channel_of(sweep, VALUES)[index] = yield.values;
        channel_of(sweep, MEMBERS)[index] = query->report == RECORDS ? members : 0;
    }
}

// One lane finds how many visits stay within the limits of the channels below `stop`. The first
// visit always does.
__kernel void cut_round(SWEEP_PARAMETERS, uint stop, __global Cut *cut) {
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
        cut->wanted[channel] = channel < stop ? place_in(sweep, channel, sweep->count) : 0;
        cut->totals[channel] = channel < stop ? place_in(sweep, channel, kept) : 0;
    }
    const uint waiting = round.source_tasks - kept;
    cut->visits = kept;
    cut->source_units = waiting ? parent_of(sweep, source_tasks[waiting - 1]).frame->end : 0;
}
