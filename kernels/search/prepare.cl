// From baskets of codes to the root of the search: count the items, then pack or list the rows.
//
// A launch takes a window of baskets, and each work-item an equal run of them.

#include "../rank_sort.cl"
#include "marks.cl"
#include "state.cl"

#define SHORT_BASKET 32  // the lists of each work-item are followed by so many spare entries
#define ENTRIES_A_RUN 2048

INLINE uint share_start(uint group, uint total) { return (ulong)total * group / get_num_groups(0); }

// Each work-item has counters of its own. The last of them takes the number of baskets.
__kernel void count_items(WINDOW_PARAMETERS, __global Counter *counters, uint stride) {
    BEGIN_KERNEL;
    const uint first_row = share_start(GROUP, rows), stop_row = share_start(GROUP + 1, rows);
    const uint first = offsets[first_row] - offsets[0], stop = offsets[stop_row] - offsets[0];
    counters += (ulong)GROUP * stride;
#if WEIGHTED
    for (uint row = first_row, index = first; index < stop; row++)
        for (const uint end = offsets[row + 1] - offsets[0]; index < end; index++)
            counters[codes[index]] += counter_step(weights[row]);
#else
    size_t index = first;
    for (size_t batch[BATCH]; index + BATCH <= stop; index += BATCH) {
        FOR_BATCH(place) batch[place] = codes[index + place];
        END_OF_STEP;
        FOR_BATCH(place) counters[batch[place]]++;
    }
    for (; index < stop; index++) counters[codes[index]]++;
#endif
    counters[stride - 1] += stop_row - first_row;
}

// Fills the window's words of every bitmap. Each work-item has 64 `marks` for each bitmap
// and 64 for all rare items, which are zero between launches.
__kernel void pack_rows(WINDOW_PARAMETERS, __global const uint *marks_of_code,
                        __global uchar *marks, __global ulong *bitmaps, uint bitmap_count,
                        uint planes, uint words, uint all_rows) {
    BEGIN_KERNEL;
    const uint first_word = rows_before / 64;
    const uint window_words = rows_before + rows == all_rows ? words - first_word : rows / 64;
    const uint stop = share_start(GROUP + 1, window_words);
    const long base = offsets[0];
    marks += 64ul * GROUP * (bitmap_count + 1);
    for (uint word = share_start(GROUP, window_words); word < stop; word++) {
        for (uint row = 64 * word; row < min(64 * word + 64, rows); row++) {
            __global uchar *own = marks + row % 64;
            const size_t row_stop = offsets[row + 1] - base;
            for (size_t index = offsets[row] - base; index < row_stop; index++)
                own[marks_of_code[codes[index]]] = 255;
            for (size_t plane = 0; WEIGHTED && plane < planes; plane++)
                own[64 * plane] = weights[row] >> plane & 1 ? 255 : 0;
        }
        for (size_t bitmap = 0; bitmap < bitmap_count; bitmap++) {
            __global ulong *target = bitmaps + bitmap * words + first_word + word;
            fetch_ahead(target + 16);
            *target = take_marks(marks + 64 * bitmap);
        }
    }
}

// The next two write a basket as a list of ascending entries, and return its length with the zero.

INLINE uint list_basket(__global const int *codes, uint length,
                        __global const Entry *entry_of_code, __global uint *keys,
                        __global uint *places, __global Entry *list) {
    uint kept = 0;
    for (uint index = 0; index < length; index++) {
        const uint entry = entry_of_code[codes[index]];
        APPEND(keys, kept, entry, entry != 0);
    }
    sort_keys(keys, kept, places);
    for (uint index = 0; index < kept; index++) list[places[index]] = (Entry)keys[index];
    list[kept] = 0;
    return kept + 1;
}

#if X86
typedef Entry Basket __attribute__((ext_vector_type(SHORT_BASKET), aligned(2)));
#define LANES_2(first, flip) (first) ^ flip, (first + 1) ^ flip
#define LANES_4(first, flip) LANES_2(first, flip), LANES_2(first + 2, flip)
#define LANES_8(first, flip) LANES_4(first, flip), LANES_4(first + 4, flip)
#define BASKET_LANES(flip) LANES_8(0, flip), LANES_8(8, flip), LANES_8(16, flip), LANES_8(24, flip)

// Orders each lane with the one whose number differs in the bits of `flip`.
#define ORDER_PAIRS(keys, flip)                                                            \
    {                                                                                      \
        const Basket others = __builtin_shufflevector(keys, keys, BASKET_LANES(flip));     \
        const Basket lower = keys < others ? keys : others;                                \
        keys = lanes < (lanes ^ (Entry)flip) ? lower : keys < others ? others : keys;      \
    }

// Batcher's bitonic network, which has no branch to mispredict. The zeros of rare items wrap around
// and come last. It reads and writes SHORT_BASKET entries, and the basket has fewer.
INLINE uint list_short_basket(const Entry *entries, uint length, __global Entry *list) {
    typedef char Bytes __attribute__((vector_size(16)));
    const Basket lanes = {BASKET_LANES(0)};
    Basket keys = (lanes < (Entry)length ? *(const Basket *)entries : (Basket)0) - (Entry)1;
    ORDER_PAIRS(keys, 1)
    ORDER_PAIRS(keys, 3) ORDER_PAIRS(keys, 1)
    ORDER_PAIRS(keys, 7) ORDER_PAIRS(keys, 2) ORDER_PAIRS(keys, 1)
    ORDER_PAIRS(keys, 15) ORDER_PAIRS(keys, 4) ORDER_PAIRS(keys, 2) ORDER_PAIRS(keys, 1)
    ORDER_PAIRS(keys, 31) ORDER_PAIRS(keys, 8) ORDER_PAIRS(keys, 4) ORDER_PAIRS(keys, 2)
    ORDER_PAIRS(keys, 1)
    keys += (Entry)1;
    *(__global Basket *)list = keys;
    const char16 low = __builtin_convertvector(keys.lo == (Entry)0, char16);
    const char16 high = __builtin_convertvector(keys.hi == (Entry)0, char16);
    const uint ends = (uint)__builtin_ia32_pmovmskb128((Bytes)high) << 16 |
                      __builtin_ia32_pmovmskb128((Bytes)low);
    return __builtin_ctz(ends) + 1;
}
#endif

// Where the root's lists and their occurrences go.
typedef struct {
    __global Entry *lists;
    __global Occurrence *occurrences;
    __global uint *cursors;  // where the next occurrence of each entry goes
    __global const uchar *is_task;  // if not, its cursor stays at a spare place
    uint whole_rows;
} Listing;

// For the lists from `first` to `stop`, which have these weights.
INLINE void note_occurrences(Listing listing, size_t first, size_t stop,
                             __global const uint *weight) {
    pad_batch(listing.lists + stop);
    size_t places[BATCH];
    for (size_t position = first, start = first; position < stop; position += BATCH) {
        load_batch(places, listing.lists + position);
        FOR_BATCH(index) {
            const size_t entry = places[index], place = places[index] = listing.cursors[entry];
            listing.cursors[entry] = place + listing.is_task[entry];
            fetch_ahead(listing.occurrences + place + 16);
        }
        END_OF_STEP;
        FOR_BATCH(index) {
            const size_t next = position + index + 1, ends = !listing.lists[next - 1];
            listing.occurrences[places[index]] =
                occurrence_at(listing.whole_rows ? start : next, WEIGHTED ? *weight : 1);
            start += (next - start) & -ends;
            weight += WEIGHTED && ends && next < stop;
        }
    }
}

// Writes each basket as a list, and notes where each task's item occurs. It takes a run of baskets
// through one step after the other, so that no sort waits for the stores of another step.
// The last of a work-item's `cursors` says where its next list goes.
__kernel void list_rows(WINDOW_PARAMETERS, __global const Entry *entry_of_code,
                        __global uint *cursors, uint stride, __global const uchar *is_task,
                        __global uint *scratch, uint scratch_places, __global uchar *root,
                        ulong occurrences_at, uint whole_rows) {
    BEGIN_KERNEL;
    __global Entry *lists = (__global Entry *)root;
    __global uint *keys = scratch + 2ul * GROUP * scratch_places, *places = keys + scratch_places;
    cursors += (ulong)GROUP * stride;
    const Listing listing = {lists, (__global Occurrence *)(root + occurrences_at), cursors,
                             is_task, whole_rows};
    const uint stop_row = share_start(GROUP + 1, rows);
    const long base = offsets[0];
    uint end = cursors[stride - 1];
    for (uint row = share_start(GROUP, rows); row < stop_row;) {
        const uint first_row = row, first_list = end, first = offsets[row] - base;
#if X86
        Entry entries[ENTRIES_A_RUN + SHORT_BASKET];
        const size_t mapped =
            min(offsets[stop_row] - offsets[row], (long)ENTRIES_A_RUN + SHORT_BASKET);
#pragma clang loop vectorize(disable) unroll_count(4)
        for (size_t index = 0; index < mapped; index++)
            entries[index] = entry_of_code[(codes + first)[index]];
#endif
        for (; row < stop_row && offsets[row] - base < first + ENTRIES_A_RUN; row++) {
            const uint start = offsets[row] - base, length = offsets[row + 1] - offsets[row];
#if X86
            if (length < SHORT_BASKET) {
                end += list_short_basket(entries + (start - first), length, lists + end);
                continue;
            }
#endif
            end += list_basket(codes + start, length, entry_of_code, keys, places, lists + end);
        }
        note_occurrences(listing, first_list, end, weights + (WEIGHTED ? first_row : 0));
    }
    cursors[stride - 1] = end;
}
