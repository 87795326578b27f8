// What the kernels of sequences.cl read, and what a worker keeps between launches.
// gpufpm/sequences/on_device.py has the same layouts.

#include "../bits.cl"

// Events are numbered through all sequences, one sequence after another.
typedef struct {
    uint first;          // its first entry; the entries of an event ascend by rank
    uint opens, closes;  // the events that the gaps allow after it: from `opens`, before `closes`
    uint end;            // where its sequence ends, which also tells its customer
} Event;

// An event at which a pattern can end. No later item of the pattern may lie at or past `limit`,
// which is the end of the sequence, or of the window from the latest possible start.
typedef struct {
    uint event, limit;
} Occurrence;

// A pattern is its parent and a step: twice the rank of an item, plus 1 if it joins the last event.
typedef struct {
    uint step;
    uint later, joint;           // the ranks to try in a later event and in the last: those below
    uint start, length;          // its occurrences, ascending; the kernels fill in `length`
    uint source, source_length;  // those of its parent
    uint pulled;                 // whether it takes its own from those, through a bitmap
} Node;

typedef struct {
    uint node, step, count;
    uint room;  // at least the number of its occurrences
} Extension;

typedef struct {
    __global const Event *events;
    __global const uint *ranks, *entry_events;
    // The rest is for the `tabled` commonest items, and only without `max_gap` and `window`.
    __global const ulong *bitmaps;  // for each item, `words` words with a bit for each event
    __global const uint *masks;     // for each 32 items, a word for each event: those that follow it
    __global const uint *totals;    // the events that hold each item
    uint tabled, words, event_count;
    bool first_only;  // whether a customer's first occurrence stands for all of theirs
    bool has_min_gap, has_sets;
} Data;

// A worker has a cell for each step. All are zero between tasks.
typedef struct {
    uint count;     // of customers
    uint size;      // of occurrences; or while they are listed, one past the place of the next
    uint customer;  // the last one seen
} Cell;

// Where a worker is. It is zero before its first task and after its last.
typedef struct {
    uint node, stop;    // the rest of its task
    uint phase;
    uint index;         // in a list of occurrences
    uint resume;        // if not zero, the entry or event at which to go on with that occurrence
    uint made;          // the occurrences written, or the cells touched
    uint later, joint;  // of a family whose lists are being filled
    uint seen, best;    // the customers of a probe so far, and the most who share a witness
    uint holders;       // their events that can be the probed one
    int budget;         // the steps left in this launch
} Worker;

typedef struct {
    uint taken, finished;  // tasks
    uint extensions;
} Totals;

INLINE void next_phase(Worker *self) {
    self->phase++;
    self->index = self->resume = 0;
}

// Whether the worker has a task, if need be a new one. `tasks` holds the first node and the stop.
INLINE bool has_task(Worker *self, __global const uint *tasks, uint task_count,
                     __global Totals *totals) {
    if (self->node < self->stop) return true;
    const uint task = atomic_inc(&totals->taken);
    if (task >= task_count) return false;
    self->node = tasks[2 * task];
    self->stop = tasks[2 * task + 1];
    return true;
}

INLINE void move_on(Worker *self, uint node, __global Totals *totals) {
    self->node = node;
    self->phase = self->index = self->resume = self->made = 0;
    self->seen = self->best = self->holders = 0;
    if (node == self->stop) atomic_inc(&totals->finished);
}
