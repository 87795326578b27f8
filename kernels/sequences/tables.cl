// Shortcuts for the commonest items, where everything after an occurrence is within its reach.
//
// A bitmap of an item's events gives its next event at once (Ayres and others, "Sequential PAttern
// Mining using A Bitmap Representation"), and a mask of the items that follow an event counts 32
// extensions at once. Each function that takes a worker returns false if its budget ran out first.

#include "state.cl"

#define MOST_IN_A_BYTE 255u
#define PULLED_AT_ONCE (GPU_SHAPE ? 1 : 1024)

// A bit for each of the 64 events from `first`.
INLINE ulong events_from(__global const ulong *bitmap, uint first) {
    const uint word = first / 64, shift = first % 64;
    return bitmap[word] >> shift | bitmap[word + 1] << 1 << (63 - shift);
}

// The item's first event from `first` on, or some number from `limit` on if it has none before.
INLINE uint next_event(__global const ulong *bitmap, uint first, uint limit, Worker *self) {
    ulong bits = events_from(bitmap, first);
    while (!(bits | (first + 64 >= limit))) {
        first += 64;
        bits = events_from(bitmap, first);
        self->budget--;
    }
    return first + lowest_bit(bits);
}

INLINE uint first_after(Data data, uint event) {
    return data.has_min_gap ? data.events[event].opens : event + 1;
}

// Makes a node's list from its parent's. So that it need not branch, it may write one place more.
INLINE bool pull(Data data, Worker *self, Node node, __global const Occurrence *source,
                 __global Occurrence *list) {
    __global const ulong *bitmap = data.bitmaps + (ulong)(node.step / 2) * data.words;
    const uint length = node.source_length;
    if (node.step % 2) {
        for (; self->index < length && self->budget > 0; self->index++, self->budget--) {
            const Occurrence at = list[self->made] = source[self->index];
            self->made += bitmap[at.event / 64] >> at.event % 64 & 1;
        }
    } else if (data.first_only && !data.has_min_gap) {
        // Most of a dense search is spent here, so the budget is looked at only between runs.
        while (self->index < length && self->budget > 0) {
            const uint run = min(length - self->index, (uint)PULLED_AT_ONCE);
            __global const Occurrence *from = source + self->index, *stop = from + run;
            __global Occurrence *to = list + self->made;
            for (; from < stop; from++) {
                Occurrence at = *from;
                at.event = next_event(bitmap, at.event + 1, at.limit, self);
                *to = at;
                to += at.event < at.limit;
            }
            self->made = (uint)(to - list);
            self->index += run;
            self->budget -= run;
        }
    } else {
        for (; self->index < length && self->budget > 0; self->index++, self->budget--) {
            Occurrence at = source[self->index];
            if (self->index && source[self->index - 1].limit == at.limit) continue;
            uint first = max(first_after(data, at.event), self->resume);
            while ((at.event = next_event(bitmap, first, at.limit, self)) < at.limit) {
                list[self->made++] = at;
                self->resume = first = at.event + 1;
                if (data.first_only) break;
                if (--self->budget <= 0) return false;
            }
        }
    }
    return self->index == length;
}

// Whether an occurrence is its customer's first.
INLINE bool is_first(__global const Occurrence *list, uint index) {
    return !index || list[index - 1].limit != list[index].limit;
}

// Byte b of lane j counts the masks with the bit 8 * b + j.
#define ADD_MASK(bytes, mask) \
    bytes += (uint8)(mask) >> (uint8)(0, 1, 2, 3, 4, 5, 6, 7) & 0x01010101u

// Adds to the counter of each rank below `later` the customers in whom it follows the pattern.
INLINE bool count_masks(Data data, Worker *self, __global const Occurrence *list, uint length,
                        uint later, __global uint8 *counters) {
    const uint planes = (later + 31) / 32;
    while (self->index < length) {
        if (self->budget <= 0) return false;
        const uint stop = min(length, self->index + MOST_IN_A_BYTE);
        for (uint plane = 0; plane < planes; plane++) {
            __global const uint *masks = data.masks + (ulong)plane * (data.event_count + 1);
            uint8 bytes = 0;
            if (data.first_only)
                for (uint index = self->index; index < stop; index++)
                    ADD_MASK(bytes, masks[list[index].event]);
            else
                for (uint index = self->index; index < stop; index++)
                    ADD_MASK(bytes, masks[list[index].event] & -(uint)is_first(list, index));
            for (uint byte = 0; byte < 4; byte++)
                counters[4 * plane + byte] += bytes >> 8 * byte & MOST_IN_A_BYTE;
        }
        for (uint index = self->index; index < stop && !data.first_only; index++)
            self->resume += is_first(list, index) ? list[index].limit - list[index].event : 0;
        self->budget -= planes * (stop - self->index);
        self->index = stop;
    }
    return true;
}

// Moves the counters that reach `least` to their cells, and clears all.
// `count_masks` has left in `resume` how many events the pattern reaches.
INLINE void take_counters(Data data, Worker *self, uint later, uint least, __global uint8 *counters,
                          __global Cell *cells, __global uint *touched) {
    for (uint rank = 0; rank < later; rank++) {
        const uint count = ((__global const uint *)counters)[rank];
        if (count < least) continue;
        cells[2 * rank].count = count;
        cells[2 * rank].size = min(data.totals[rank], self->resume);
        touched[self->made++] = 2 * rank;
    }
    for (uint eight = 0; eight < (later + 31) / 32 * 4; eight++) counters[eight] = 0;
    self->budget -= later;
}
