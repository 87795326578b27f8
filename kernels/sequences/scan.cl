// Projected lists, which serve any data and every constraint (Pei and others, "PrefixSpan").
//
// An occurrence reaches a range of later events. Where the ranges of two overlap, the later one
// has the wider window, so it takes the common part. A scan thus reads no entry twice, and meets
// the occurrences of each extension in ascending order.

#include "state.cl"

// Where a scan puts what it meets.
typedef struct {
    __global Cell *cells;
    __global uint *touched;      // when counting, the steps whose cells are in use
    __global Occurrence *lists;  // when listing
    bool is_listing;
} Sink;

INLINE void meet(Data data, Sink sink, Worker *self, uint step, uint entry, uint limit,
                 uint customer) {
    __global Cell *cell = sink.cells + step;
    const bool is_new = cell->customer != customer;
    if (!sink.is_listing) {
        sink.touched[self->made] = step;
        self->made += !cell->size;
        cell->count += is_new;
        cell->size++;
        cell->customer = customer;
    } else if (cell->size && (is_new || !data.first_only)) {
        const Occurrence found = {data.entry_events[entry], limit};
        sink.lists[cell->size++ - 1] = found;
        cell->customer = customer;
    }
}

// Meets the items below `joint` in the events of a list and, if `later`, all that those reach.
// Returns false if the budget ran out first.
INLINE bool scan(Data data, Sink sink, Worker *self, __global const Occurrence *list, uint length,
                 bool later, uint joint) {
    for (; self->index < length; self->index++) {
        if (self->budget <= 0) return false;
        const Occurrence at = list[self->index];
        const Event event = data.events[at.event];
        uint entry = event.first;
        // The event holds the pattern's last item, whose rank is `joint` or more.
        for (; !self->resume && data.ranks[entry] < joint; entry++)
            meet(data, sink, self, 2 * data.ranks[entry] + 1, entry, at.limit, event.end);
        self->budget -= entry - event.first + STEPS_AN_OCCURRENCE;
        if (!later) continue;

        uint closes = min(event.closes, at.limit);
        if (self->index + 1 < length)
            closes = min(closes, data.events[list[self->index + 1].event].opens);
        const uint first = max(data.events[event.opens].first, self->resume);
        const uint last = max(data.events[closes].first, first);
        const uint stop = min(last, first + (uint)max(self->budget, 1));
        for (entry = first; entry < stop; entry++)
            meet(data, sink, self, 2 * data.ranks[entry], entry, at.limit, event.end);
        self->budget -= stop - first;
        self->resume = stop < last ? stop : 0;
        if (self->resume) return false;
    }
    return true;
}
