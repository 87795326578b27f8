// The items that fit into a pattern at one place, which make it neither closed nor maximal.
// gpufpm/sequences/closure.py explains witnesses, and which of them last.
//
// A path is an array of steps, so the ranks of each of its events descend.

#include "scan.cl"

// The places before one event of a pattern and within it.
typedef struct {
    uint path, steps;    // where the pattern's steps start, and their number
    uint first, stop;    // the steps of that event; none for the place after the last event
    uint start, length;  // the sequences that hold its rarest item, each as a range of events
    uint slack;          // so many of the pattern's customers may lack a witness
    uint is_lasting;
} Probe;

INLINE bool holds(Data data, uint event, __global const uint *path, uint first, uint stop) {
    const uint last = data.events[event + 1].first;
    for (uint entry = data.events[event].first; entry < last && stop > first; entry++)
        stop -= data.ranks[entry] == path[stop - 1] / 2;
    return stop == first;
}

// The event after the earliest match of some steps from `event` on. It is past `end` if none is.
INLINE uint match_forwards(Data data, __global const uint *path, uint first, uint stop, uint event,
                           uint end) {
    for (uint next = first; first < stop; first = next, event++) {
        do next++;
        while (next < stop && path[next] % 2);
        while (event < end && !holds(data, event, path, first, next)) event++;
    }
    return event;
}

// The first event of the latest match of some steps before `event`. There must be one.
INLINE uint match_backwards(Data data, __global const uint *path, uint first, uint stop,
                            uint event) {
    for (uint next = stop; first < stop; stop = next) {
        do next--;
        while (path[next] % 2);
        do event--;
        while (!holds(data, event, path, next, stop));
    }
    return event;
}

INLINE void meet_witness(Data data, Sink sink, Worker *self, uint step, uint customer) {
    meet(data, sink, self, step, 0, 0, customer);
    self->best = max(self->best, sink.cells[step].count);
}

// Meets the witnesses in one sequence, if it has the pattern.
INLINE void probe_sequence(Data data, Sink sink, Worker *self, Probe probe,
                           __global const uint *path, uint begin, uint end) {
    const uint opens = match_forwards(data, path, 0, probe.first, begin, end);
    const uint matched = match_forwards(data, path, probe.first, probe.steps, opens, end);
    if (matched > end) return;
    self->seen++;
    const uint reach = probe.is_lasting ? matched : end;
    const uint rest = match_backwards(data, path, probe.stop, probe.steps, reach);
    const uint latest = match_backwards(data, path, probe.first, probe.stop, rest);
    for (uint entry = data.events[opens].first; entry < data.events[latest].first; entry++)
        meet_witness(data, sink, self, 2 * data.ranks[entry], end);

    if (probe.first == probe.stop || !data.has_sets) return;
    const uint closes = probe.stop == probe.steps ? end : rest;
    for (uint event = opens; event < closes; event++) {
        if (!holds(data, event, path, probe.first, probe.stop)) continue;
        self->holders++;
        uint own = probe.stop;
        for (uint entry = data.events[event].first; entry < data.events[event + 1].first; entry++) {
            if (own > probe.first && data.ranks[entry] == path[own - 1] / 2)
                own--;
            else
                meet_witness(data, sink, self, 2 * data.ranks[entry] + 1, end);
        }
    }
}

// Within the last event, an item lasts if it is wherever that event is, and if it comes too early
// in the order of items for a longer pattern to add it. This takes the count from the others.
INLINE void keep_lasting(Sink sink, Worker *self, uint last_step) {
    for (uint place = 0; place < self->made; place++) {
        const uint step = sink.touched[place];
        if (step % 2 && (step < last_step || sink.cells[step].size < self->holders))
            sink.cells[step].count = 0;
    }
}
