// Counts the extensions of a block of sequential patterns, all of one length.
//
//   list_families      makes the lists of occurrences of a pattern's children, in one scan of its own
//   count_extensions   finds the items that often enough follow a pattern, or join its last event
//   find_witnesses     finds those that fit anywhere else in it, for closed and maximal patterns
//
// The host holds the prefix tree. It runs the kernels on a block, and gets the frequent extensions
// back, of which it makes the next blocks.
//
// Every work-item is a worker with cells of its own, and takes tasks from a queue. There is one
// for each core in the CPU shape, and thousands in the GPU shape. No barrier or local memory is
// used, so groups may have any size. After `budget` steps a worker notes its place, in the first two
// kernels even within a sequence, and the host launches the kernel again until all is finished.

#define STEPS_AN_OCCURRENCE 8  // beside those for its entries: finding them takes several reads
#define STEPS_A_PROBED_ENTRY 3  // it is matched from both ends, and met

#include "scan.cl"
#include "tables.cl"
#include "witnesses.cl"

#define PARAMETERS                                                                               \
    __global const Event *events, __global const uint *ranks, __global const uint *entry_events, \
        __global const ulong *bitmaps, __global const uint *masks,                               \
        __global const uint *item_totals, uint tabled, uint words, uint event_count,             \
        uint first_only, uint has_min_gap, uint has_sets, uint steps, uint worker_count,         \
        __global Worker *workers, __global Cell *all_cells, __global uint *all_touched,          \
        __global Totals *totals, __global const uint *tasks, uint task_count, int budget

#define BEGIN_WORKER                                                                   \
    const ulong worker = get_global_id(0);                                             \
    if (worker >= worker_count) return;                                                \
    const Data data = {events, ranks, entry_events, bitmaps, masks, item_totals,       \
                       tabled, words, event_count, first_only, has_min_gap, has_sets}; \
    __global Cell *cells = all_cells + worker * steps;                                 \
    Worker self = workers[worker];                                                     \
    self.budget = budget

// A task is some children of one parent.
__kernel void list_families(PARAMETERS, __global Node *nodes, __global const Occurrence *sources,
                            __global Occurrence *lists) {
    BEGIN_KERNEL;
    BEGIN_WORKER;
    const Sink sink = {cells, 0, lists, true};
    while (self.budget > 0 && has_task(&self, tasks, task_count, totals)) {
        if (self.phase == 0) {
            self.later = self.joint = 0;
            for (uint child = self.node; child < self.stop; child++) {
                const uint step = nodes[child].step;
                cells[step].size = nodes[child].start + 1;
                self.later |= step % 2 == 0;
                self.joint = max(self.joint, step % 2 ? step / 2 + 1 : 0);
            }
            next_phase(&self);
        }
        const Node first = nodes[self.node];
        if (!scan(data, sink, &self, sources + first.source, first.source_length, self.later,
                  self.joint))
            break;
        for (uint child = self.node; child < self.stop; child++) {
            __global Cell *cell = cells + nodes[child].step;
            nodes[child].length = cell->size - 1 - nodes[child].start;
            cell->size = cell->customer = 0;
        }
        self.budget -= STEPS_AN_OCCURRENCE * (self.stop - self.node);
        move_on(&self, self.stop, totals);
    }
    workers[worker] = self;
}

// Appends the touched cells that reach `least` to the extensions, side by side, and clears all.
INLINE void report(Data data, Worker *self, Sink sink, uint later, uint least,
                   __global Totals *totals, __global Extension *extensions) {
    const Cell empty = {0, 0, 0};
    uint kept = 0;
    for (uint place = 0; place < self->made; place++) {
        const uint step = sink.touched[place];
        if (sink.cells[step].count >= least && (step % 2 || step / 2 < later))
            sink.touched[kept++] = step;
        else
            sink.cells[step] = empty;
    }
    extensions += kept ? atomic_add(&totals->extensions, kept) : 0;
    for (uint place = 0; place < kept; place++) {
        const uint step = sink.touched[place];
        const Cell cell = sink.cells[step];
        const Extension found = {self->node, step, cell.count,
                                 data.first_only ? cell.count : cell.size};
        extensions[place] = found;
        sink.cells[step] = empty;
    }
    self->budget -= self->made + STEPS_AN_OCCURRENCE;
}

enum { PULLING, ADDING_MASKS, SCANNING };

// A task is a run of nodes. `extensions` has room for all that their bounds allow.
__kernel void count_extensions(PARAMETERS, __global Node *nodes, __global const Occurrence *sources,
                               __global Occurrence *lists, uint least,
                               __global uint8 *all_counters, __global Extension *extensions) {
    BEGIN_KERNEL;
    BEGIN_WORKER;
    const Sink sink = {cells, all_touched + worker * (steps + 1), 0, false};
    __global uint8 *counters = all_counters + worker * ((tabled + 31) / 32 * 4);
    while (self.budget > 0 && has_task(&self, tasks, task_count, totals)) {
        Node node = nodes[self.node];
        __global Occurrence *list = lists + node.start;
        const bool has_masks = node.later <= tabled;
        if (self.phase == PULLING) {
            if (node.pulled) {
                if (!pull(data, &self, node, sources + node.source, list)) break;
                nodes[self.node].length = node.length = self.made;
                self.made = 0;
            }
            next_phase(&self);
        }
        if (self.phase == ADDING_MASKS) {
            if (has_masks && node.later) {
                if (!count_masks(data, &self, list, node.length, node.later, counters)) break;
                take_counters(data, &self, node.later, least, counters, cells, sink.touched);
            }
            next_phase(&self);
        }
        if ((node.joint || !has_masks) &&
            !scan(data, sink, &self, list, node.length, !has_masks, node.joint))
            break;
        report(data, &self, sink, node.later, least, totals, extensions);
        move_on(&self, self.node + 1, totals);
    }
    workers[worker] = self;
}

// A task is a run of probes. `extensions` has room for every step of each.
__kernel void find_witnesses(PARAMETERS, __global const Probe *probes, __global const uint *paths,
                             __global const uint *ranges, __global Extension *extensions) {
    BEGIN_KERNEL;
    BEGIN_WORKER;
    const Sink sink = {cells, all_touched + worker * (steps + 1), 0, false};
    while (self.budget > 0 && has_task(&self, tasks, task_count, totals)) {
        const Probe probe = probes[self.node];
        __global const uint *path = paths + probe.path;
        if (self.index < probe.length && self.seen - self.best <= probe.slack) {
            __global const uint *range = ranges + 2 * (ulong)(probe.start + self.index++);
            probe_sequence(data, sink, &self, probe, path, range[0], range[1]);
            self.budget -= STEPS_A_PROBED_ENTRY * (events[range[1]].first - events[range[0]].first);
            continue;
        }
        if (probe.is_lasting && probe.stop == probe.steps)
            keep_lasting(sink, &self, path[probe.steps - 1]);
        const uint least = self.seen > probe.slack ? self.seen - probe.slack : 1;
        report(data, &self, sink, UINT_MAX, least, totals, extensions);
        move_on(&self, self.node + 1, totals);
    }
    workers[worker] = self;
}
