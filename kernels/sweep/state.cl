// What the sweep keeps. gpufpm/engines/eclat/sweep/layout.py mirrors the host's share.
//
// A frame is a built node: a header, its columns, its members and its rows, in one piece of a heap.
// It needs no other frame, so it is built once, read by every lane, and dropped with its last task.
// A task is a child of a frame. A visit is a task in the present round.

#include "../node.cl"
#include "spread.cl"

#define TALLY_STRIPES 16  // copies of the tally, so that fewer lanes meet at one cell

// Places in a heap count in units of 8 bytes.
typedef struct {
    Shape shape;
    uint rows;  // planes, then a bitmap for each column; or lists, as in lists.cl
    uint end;
    uint padding;
} Frame;

typedef struct {
    uint frame, column;
} Task;

// What a visit needs of each thing. Their running sums give it its parts and its places.
enum {
    // Known before counting.
    SLOTS,        // for the columns that may turn out frequent
    CELLS,        // counters, where several lanes count one column
    WORD_RUNS,    // of the parent's bitmaps, to count
    ROWS,         // of the parent's lists, to count
    LONG_LOOPS,   // a bound on the work of reading lists, and of ordering columns and members
    WORDS,        // of the visit's own bitmap
    // Known after counting.
    COLUMNS,
    SURVEYS,  // words to survey
    // Known after the survey.
    UNITS,  // of the frame
    TASKS,
    FILLS,  // words to fill, in a few columns each
    BLOCKS,  // of the cells of its table
    HEADS,  // records
    SETS,
    VALUES,
    MEMBERS,
    CHANNELS
};

typedef struct {
    Query query;
    uint visits;
    uint stride;  // between channels
    uint source_tasks, target_tasks, target_units;  // on the two stacks, before the round
    uint longest_row;
    uint first_part, stop_part;  // of this launch: a visit past the limits takes several
    uint limits[CHANNELS];
} Round;

// What the host learns of a round.
typedef struct {
    uint visits;        // the first ones, which together stay within every limit
    uint source_units;  // still in use without them
    uint wanted[CHANNELS], totals[CHANNELS];  // for all visits, and for those
} Cut;

typedef struct {
    Task task;
    Census census;
    uint ordered;  // children that were found as such; the rest are perfect extensions
    uint kept_rows, full_rows;
    uint dropped;  // the first witnesses, which no longer matter
    uint left;     // children to visit
    uint tabled;   // the last children, whose subsets are tallied at once
    uint words;
    uint cursor;  // where the next list or run of occurrences goes
} Visit;

typedef struct {
    uint entry;  // a column plus one, where the visit's cells are a hash table
    uint count;  // later: the entry's new column plus one
#if WEIGHTED
    uint rows, padding;
#endif
} Cell;

// What a visit's frame keeps of one word of its parent's rows.
typedef struct {
    ulong kept;
    uint start;  // where those rows go, if they are squeezed
    uint padding;
} Survey;

// Every stage takes the same arguments. Only the root's rows lie apart from its frame.
#define SWEEP_PARAMETERS                                                                          \
    const Round round, __global const Interval *intervals, __global const Task *source_tasks,     \
        __global const ulong *source_frames, __global const ulong *source_rows,                   \
        __global uint *sums, __global Visit *visits, __global Cell *cells,                        \
        __global Candidate *found, __global uint *perfect, __global Column *columns,              \
        __global Survey *surveys, __global ulong *target

typedef struct {
    Query query;
    uint count, stride, longest_row, first_part, stop_part, target_units;
    __global const Interval *intervals;
    __global const ulong *frames, *rows;
    __global uint *sums;
    __global Visit *visits;
    __global Cell *cells;
    __global Candidate *found;  // by SLOTS: children from the front, witnesses from the back
    __global uint *perfect;     // by SLOTS
    __global Column *columns;   // by COLUMNS: in their final order, but with the parent's rows
    __global Survey *surveys;   // by SURVEYS
    __global ulong *target;
} Sweep;

#define BEGIN_STAGE                                                                              \
    const Sweep arguments = {round.query, round.visits, round.stride, round.longest_row,         \
                             round.first_part, round.stop_part, round.target_units,              \
                             intervals, source_frames, source_rows, sums, visits, cells, found,  \
                             perfect, columns, surveys, target};                                 \
    const Sweep *sweep = &arguments

INLINE __global uint *channel_of(const Sweep *sweep, uint channel) {
    return sweep->sums + (size_t)channel * sweep->stride;
}

INLINE uint place_in(const Sweep *sweep, uint channel, uint visit) {
    return channel_of(sweep, channel)[visit];
}

INLINE uint amount_of(const Sweep *sweep, uint channel, uint visit) {
    return place_in(sweep, channel, visit + 1) - place_in(sweep, channel, visit);
}

INLINE Ranges ranges_of(const Sweep *sweep, uint channel) {
    __global const uint *starts = channel_of(sweep, channel);
    const uint stop = min(starts[sweep->count], sweep->stop_part);
    return (Ranges){starts, 1, 0, sweep->count, sweep->first_part, stop};
}

INLINE uint units_for(ulong bytes) { return (uint)min((bytes + 7) / 8, (ulong)UINT_MAX); }

INLINE uint words_for(uint rows) { return max((rows + 63) / 64, 1u); }

INLINE __global Column *columns_of(__global const Frame *frame) {
    return (__global Column *)(frame + 1);
}

// In ascending order. They are kept only where records are reported.
INLINE __global uint *members_of(__global const Frame *frame, uint width) {
    return (__global uint *)(columns_of(frame) + width);
}

// A visit's parent, as the visit sees it.
typedef struct {
    __global const Frame *frame;
    Shape shape;
    __global const Column *columns;
    __global const ulong *rows;
    uint column;  // what the visit adds
    Column item;  // the same
    uint first;   // the columns from here on are counted
} Parent;

INLINE Parent parent_of(const Sweep *sweep, Task task) {
    __global const Frame *frame = (__global const Frame *)(sweep->frames + task.frame);
    __global const Column *columns = columns_of(frame);
    return (Parent){frame, frame->shape, columns, sweep->rows + frame->rows, task.column,
                    columns[task.column], first_counted(&sweep->query, task.column)};
}

INLINE uint frame_place(const Sweep *sweep, uint visit) {
    return sweep->target_units + place_in(sweep, UNITS, visit);
}

INLINE __global Frame *own_frame(const Sweep *sweep, uint visit) {
    return (__global Frame *)(sweep->target + frame_place(sweep, visit));
}

INLINE bool has_frame(__global const Visit *visit) { return visit->left | visit->tabled; }

// The tally of one round, whose limits keep each cell within 32 bits.
INLINE void add_to_tally(__global uint *tallies, uint cell, uint nodes) {
    atomic_add(tallies + GROUP % TALLY_STRIPES * TALLY_SIDE * TALLY_SIDE + cell, nodes);
}

INLINE __global Column *ordered_columns(const Sweep *sweep, uint visit) {
    return sweep->columns + place_in(sweep, COLUMNS, visit);
}

// Files a column of the parent by its count in the visit.
INLINE void file_column(const Sweep *sweep, uint visit, const Parent *parent, Candidate seen) {
    if (seen.count < sweep->query.min_count || seen.column == parent->column) return;
    if (sweep->query.apart &&
        overlap(sweep->intervals, parent->item.code, parent->columns[seen.column].code))
        return;
    __global Census *census = &sweep->visits[visit].census;
    const bool later = seen.column > parent->column, everywhere = seen.count == parent->item.count;
    // One atomic serves all four kinds, so that the lanes of a wave stay together.
    const uint index = atomic_inc(later ? (everywhere ? &census->perfect : &census->children)
                                        : (everywhere ? &census->dominated : &census->witnesses));
    const uint slot = later ? place_in(sweep, SLOTS, visit) + index
                            : place_in(sweep, SLOTS, visit + 1) - 1 - index;
    if (!everywhere) sweep->found[slot] = seen;
    else if (later) sweep->perfect[slot] = seen.column;
    if (!everywhere && !parent->shape.words)
        atomic_add(later ? &census->child_entries : &census->witness_entries, ROWS_OF(seen));
}
