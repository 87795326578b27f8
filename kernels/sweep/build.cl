// The stages of the sweep that write: the new frames and tasks, the records and the tally.

#include "plan.cl"

__kernel void open_frames(SWEEP_PARAMETERS) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    FOR_ITEMS(index, sweep->count) {
        __global const Visit *visit = visits + index;
        if (!has_frame(visit)) continue;
        const uint witnesses = visit->census.witnesses - visit->dropped;
        const Shape shape = {parent_of(sweep, visit->task).shape.depth + 1, visit->census.members,
                             witnesses, witnesses + visit->census.children, visit->words};
        const uint rows =
            frame_place(sweep, index) + header_units(query, shape.width, shape.members);
        *own_frame(sweep, index) = (Frame){shape, rows, frame_place(sweep, index + 1), 0};
    }
}

// Writes the columns of the new frames, and a task for each child that is left to visit.
__kernel void place_columns(SWEEP_PARAMETERS, __global Task *target_tasks) {
    BEGIN_STAGE;
    const Ranges all_columns = ranges_of(sweep, COLUMNS);
    FOR_PARTS(part, all_columns) {
        __global Visit *visit = visits + part.owner;
        if (!has_frame(visit) || part.index < visit->dropped) continue;
        const Parent parent = parent_of(sweep, visit->task);
        const uint place = part.index - visit->dropped, build = visit->census.build;
        const bool is_child = part.index >= visit->census.witnesses;
        Column column = columns[part.number];
        const uint rows = column.extra;
        if (build >= BUILD_BITMAPS) {
            const Counters counters = counters_of(sweep, part.owner, &parent);
            cell_of(counters, column.first, false)->count = place + 1;
            column.extra = 0;
        } else if (is_child) {
            column.extra = parent.item.extra + visit->full_rows;
        }
        if (build != BUILD_LISTS) column.first = (planes_of(&sweep->query) + place) * visit->words;
        else column.first = is_child ? atomic_add(&visit->cursor, rows) : NO_OCCURRENCES;
        columns_of(own_frame(sweep, part.owner))[place] = column;

        const uint child = part.index - visit->census.witnesses;
        if (is_child && child < visit->left)
            target_tasks[round.target_tasks + place_in(sweep, TASKS, part.owner) + child] =
                (Task){frame_place(sweep, part.owner), place};
    }
}

// The members that a visit adds: its item, then its perfect extensions.
INLINE uint added_member(const Sweep *sweep, uint visit, const Parent *parent, uint index) {
    if (!index) return 2 * parent->item.code;
    const uint column = sweep->perfect[place_in(sweep, SLOTS, visit) + index - 1];
    return 2 * parent->columns[column].code + !is_condensed(&sweep->query);
}

// Merges those into the parent's members, so that every itemset made of them is in order too.
__kernel void merge_members(SWEEP_PARAMETERS, __global uint *members) {
    BEGIN_STAGE;
    const Ranges all_members = ranges_of(sweep, MEMBERS);
    FOR_PARTS(part, all_members) {
        __global const Visit *visit = visits + part.owner;
        const Parent parent = parent_of(sweep, visit->task);
        __global const uint *inherited = members_of(parent.frame, parent.shape.width);
        const uint before = parent.shape.members, added = visit->census.members - before;
        const bool is_new = part.index >= before;
        const uint member = is_new ? added_member(sweep, part.owner, &parent, part.index - before)
                                   : inherited[part.index];
        uint place = is_new ? 0 : part.index;
        for (uint high = is_new ? before : 0; place < high;) {
            const uint middle = (place + high) / 2;
            const bool below = inherited[middle] < member;
            place = below ? middle + 1 : place;
            high = below ? high : middle;
        }
        for (uint other = 0; other < added; other++)
            place += added_member(sweep, part.owner, &parent, other) < member;
        members[part.number - part.index + place] = member;
        __global const Frame *frame = own_frame(sweep, part.owner);
        if (visit->left) members_of(frame, frame->shape.width)[place] = member;
    }
}

__kernel void report_visits(SWEEP_PARAMETERS, __global uint *tallies, __global Record *records) {
    BEGIN_STAGE;
    const Query *query = &sweep->query;
    FOR_ITEMS(index, sweep->count) {
        const Visit visit = visits[index];
        if (!visit.census.is_answer) continue;
        const Parent parent = parent_of(sweep, visit.task);
        Record record = record_for(query, &parent, &visit);
        if (query->report != TALLY) {
            record.first_member = place_in(sweep, MEMBERS, index);
            record.first_set = place_in(sweep, SETS, index);
            record.first_value = place_in(sweep, VALUES, index);
        }
        if (amount_of(sweep, HEADS, index)) records[place_in(sweep, HEADS, index)] = record;
        else if (query->report == TALLY) add_to_tally(tallies, tally_cell(record), 1);
    }
}

// Adds the tally of a round to that of the search. It is the only stage that may not run twice.
__kernel void sum_tallies(__global const uint *tallies, __global ulong *total) {
    FOR_ITEMS(cell, TALLY_SIDE * TALLY_SIDE) {
        ulong sum = total[cell];
        for (uint stripe = 0; stripe < TALLY_STRIPES; stripe++)
            sum += tallies[stripe * TALLY_SIDE * TALLY_SIDE + cell];
        total[cell] = sum;
    }
}
