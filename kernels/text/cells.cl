// From text to codes: the words of each line, as in FIMI, or some columns of a CSV.
//
// A launch runs the work-items from `first` to `stop`, in groups of any size. Work-item s takes
// `span` cells or rows, or else stretch s: the lines that begin in its `span` bytes. `survey_lines`
// counts what each stretch holds, and the host sums that into the places where its output goes.
// The text is looked at in blocks of 64 bytes, as masks with a bit for each byte, and so needs two
// blocks of line feeds after its end.
//
// Equal cells get the same slot of a hash table, which holds where one of them stands in the text.
// The host gives each slot a code, so only distinct cells ever become strings.

#include "../rank_sort.cl"
#include "unaligned.cl"

#define BLOCK 64
// It bounds the time of a work-item, which a GPU runs far slower than a core.
#define LONGEST_LINE (GPU_SHAPE ? 1u << 15 : 1u << 20)
#define MOST_PROBES 32  // they are reached when about half of the slots are taken
#define GOLDEN 0x9E3779B97F4A7C15ul
#define EACH_BYTE 0x0101010101010101ul
#define BLANKS 0  // as a separator
#define REPEAT 0xFFFFFFFFu

// The places in `findings`, which are zero until a kernel has found such a thing.
enum { IRREGULAR, NOT_ASCII, TABLE_FULL, REPEATS, LONG_ROWS };

// A survey gives the counts of the stretch itself, and the other kernels get those before it.
typedef struct {
    uint start, lines, words;
} Stretch;

typedef struct {
    uint start, length;
} Excerpt;

typedef struct {
    __global Excerpt *cells;  // `start` is one more than it should be, and zero in a free slot
    __global ulong *openings;
    uint bits;
    __global uint *findings;
} Slots;

#define BEGIN_ITEM(own)                                \
    BEGIN_KERNEL;                                      \
    const uint own = first + (uint)get_global_id(0); \
    if (own >= stop) return
#define FOR_SPAN(index, own, count) \
    for (uint index = own * span, last = min(index + span, count); index < last; index++)

// A CPU may plainly load what another core stores, and 64 bits never tear.
#if (defined(__x86_64__) || defined(__aarch64__)) && !GPU_SHAPE
#define COHERENT 1
INLINE uint peek(volatile __global uint *value) { return *value; }
#else
#define COHERENT 0
INLINE uint peek(volatile __global uint *value) { return atomic_or(value, 0u); }
#endif

INLINE void note(__global uint *findings, uint finding) {
    if (!peek(findings + finding)) atomic_or(findings + finding, 1u);
}

// The bytes of a block from `low` to `high`.
INLINE ulong bytes_in(__global const uchar *block, uchar low, uchar high) {
    ulong mask = 0;
#if X86
    typedef uchar Bytes __attribute__((vector_size(16), aligned(1)));
    typedef char Flags __attribute__((vector_size(16)));
#pragma unroll
    for (uint at = 0; at < BLOCK; at += 16) {
        const Bytes bytes = *(__global const Bytes *)(block + at);
        const Flags within = (Flags)(bytes - low <= (uchar)(high - low));
        mask |= (ulong)(uint)__builtin_ia32_pmovmskb128(within) << at;
    }
#else
    for (uint at = 0; at < BLOCK; at++)
        mask |= (ulong)(block[at] >= low && block[at] <= high) << at;
#endif
    return mask;
}

INLINE ulong bytes_of(__global const uchar *block, uchar byte) {
    return bytes_in(block, byte, byte);
}

// The bytes of a block that lie before `stop`.
INLINE ulong bytes_before(uint at, uint stop) {
    return stop - at < BLOCK ? (1ul << (stop - at)) - 1 : ~0ul;
}

// `in_word` tells whether the block before ended in a word, and then whether this one does.
INLINE ulong word_starts(__global const uchar *block, ulong *in_word) {
    const ulong filled = bytes_in(block, ' ' + 1, 255), starts = filled & ~(filled << 1 | *in_word);
    *in_word = filled >> 63;
    return starts;
}

INLINE uint next_line(__global const uchar *text, uint size, ulong from, __global uint *findings) {
    uint at = (uint)min(from, (ulong)size);
    for (; at && text[at - 1] != '\n'; at++)
        if (at - from > LONGEST_LINE) {
            note(findings, IRREGULAR);
            break;
        }
    return at;
}

// The only control characters that are regular are tabs, and line feeds with or without a return.
__kernel void survey_lines(uint first, uint stop, __global const uchar *text,
                           __global Stretch *stretches, __global uint *findings, uint size,
                           uint span) {
    BEGIN_ITEM(own);
    Stretch stretch = {next_line(text, size, (ulong)own * span, findings), 0, 0};
    const uint end = next_line(text, size, (own + 1ul) * span, findings);
    ulong in_word = 0, irregular = 0, not_ascii = 0;
    for (uint at = stretch.start; at < end; at += BLOCK) {
        const ulong mine = bytes_before(at, end), feeds = bytes_of(text + at, '\n');
        stretch.lines += count_bits(feeds & mine);
        stretch.words += count_bits(word_starts(text + at, &in_word) & mine);
        not_ascii |= bytes_in(text + at, 128, 255);
        const ulong controls = bytes_in(text + at, 0, ' ' - 1) & ~feeds;
        if (!controls) continue;
        const ulong returns = bytes_of(text + at, '\r') & bytes_of(text + at + 1, '\n');
        irregular |= controls & ~returns & ~bytes_of(text + at, '\t');
    }
    stretches[own] = stretch;
    if (irregular) note(findings, IRREGULAR);
    if (not_ascii) note(findings, NOT_ASCII);
}

INLINE bool ends_cell(uchar byte, uchar separator) {
    return separator == BLANKS ? byte <= ' ' : byte == separator || byte == '\n' || byte == '\r';
}

INLINE ulong low_bytes(uint count) { return count < 8 ? (1ul << 8 * count) - 1 : ~0ul; }

// No cell holds a line feed, so this stops within the text even if `other` is shorter.
INLINE bool opens_with(__global const uchar *other, __global const uchar *cell, uint length) {
    uint at = 0;
    while (at + 8 < length && load_word(other + at) == load_word(cell + at)) at += 8;
    return !((load_word(other + at) ^ load_word(cell + at)) & low_bytes(length - at));
}

// `low` and `high` are the first sixteen bytes, filled up with zeros. On a CPU a slot keeps a
// copy of them in `openings`, inverted so as not to be zero. That saves a look at the text.
INLINE uint slot_of(Slots slots, __global const uchar *text, Excerpt cell, ulong low, ulong high,
                    uchar separator) {
    ulong hash = (low + high * GOLDEN + (high >> 32)) * GOLDEN;
    for (uint at = 16; at < cell.length; at += 8) {
        const ulong word = load_word(text + cell.start + at) & low_bytes(cell.length - at);
        hash = (hash ^ hash >> 32 ^ word) * GOLDEN;
    }
    const uint home = (uint)((hash ^ hash >> 29) * GOLDEN >> (64 - slots.bits));
#if COHERENT
    const volatile __global ulong *opening = slots.openings + 2ul * home;
    if (__builtin_expect(opening[0] == ~low, 1))
        if (cell.length < 8 || (cell.length < 16 && opening[1] == ~high)) return home;
#endif
#pragma nounroll
    for (uint slot = home; slot < home + MOST_PROBES; slot++) {  // there are so many spare slots
#if COHERENT
        const ulong known = opening[2 * (slot - home)];
        if (known && known != ~low) continue;
        if (known && cell.length < 16 && opening[2 * (slot - home) + 1] == ~high) return slot;
#endif
        __global Excerpt *held = slots.cells + slot;
        uint start = peek(&held->start);
        if (!start && !(start = atomic_cmpxchg(&held->start, 0u, cell.start + 1))) {
            held->length = cell.length;
#if COHERENT
            slots.openings[2ul * slot] = ~low, slots.openings[2ul * slot + 1] = ~high;
#endif
            return slot;
        }
        __global const uchar *other = text + start - 1;
        if (opens_with(other, text + cell.start, cell.length) &&
            ends_cell(other[cell.length], separator))
            return slot;
    }
    note(slots.findings, TABLE_FULL);
    return 0;
}

INLINE uint slot_of_cell(Slots slots, __global const uchar *text, Excerpt cell, uchar separator) {
    const ulong low = load_word(text + cell.start) & low_bytes(cell.length);
    const ulong high = load_word(text + cell.start + 8) & low_bytes(max(cell.length, 8u) - 8);
    return slot_of(slots, text, cell, low, high, separator);
}

// The top bit of the first blank among eight bytes, and maybe of later bytes.
INLINE ulong blanks_in(ulong word) {
    return (word - (' ' + 1) * EACH_BYTE) & ~word & EACH_BYTE << 7;
}

// Writes the slot of each word and, after the zero that `offsets` opens with, where each line ends.
__kernel void code_words(uint first, uint stop, __global const uchar *text, __global uint *findings,
                         __global Excerpt *cells, __global ulong *openings, uint bits,
                         __global uint *found, __global long *offsets,
                         __global const Stretch *stretches) {
    BEGIN_ITEM(own);
    if (peek(findings + TABLE_FULL)) return;
    const Slots slots = {cells, openings, bits, findings};
    const uint end = stretches[own + 1].start;
    __global uint *next = found + stretches[own].words;
    offsets += stretches[own].lines;
    if (!own) *offsets = 0;
    ulong in_word = 0;
    for (uint at = stretches[own].start; at < end; at += BLOCK) {
        const ulong mine = bytes_before(at, end);
        ulong starts = word_starts(text + at, &in_word) & mine;
        for (ulong feeds = bytes_of(text + at, '\n') & mine; feeds; feeds &= feeds - 1)
            *++offsets = next - found + count_bits(starts & (feeds ^ (feeds - 1)));
        for (; starts; starts &= starts - 1) {
            Excerpt cell = {at + lowest_bit(starts), 0};
            const ulong word = load_word(text + cell.start);
            ulong blanks = blanks_in(word);
            if (blanks) {  // nearly always, and then little is left of `slot_of`
                cell.length = lowest_bit(blanks) / 8 % 8;
                const ulong low = word & (blanks ^ (blanks - 1)) >> 8;
                *next++ = slot_of(slots, text, cell, low, 0, BLANKS);
                continue;
            }
            while (!blanks) blanks = blanks_in(load_word(text + cell.start + (cell.length += 8)));
            cell.length += lowest_bit(blanks) / 8;
            *next++ = slot_of_cell(slots, text, cell, BLANKS);
        }
    }
}

// Each bit becomes the parity of those up to it, which turns quotes into what they enclose.
INLINE ulong running_parity(ulong mask) {
    for (uint shift = 1; shift < 64; shift *= 2) mask ^= mask << shift;
    return mask;
}

// Finds the cells of `count` ascending `columns`, quotes and all: `lines` cells for each. A line is
// regular if it is empty or has `width` cells, and each quote opens or closes one or is doubled.
__kernel void find_cells(uint first, uint stop, __global const uchar *text, __global uint *findings,
                         __global const Stretch *stretches, uchar separator, uint width,
                         __global const uint *columns, uint count, uint lines,
                         __global Excerpt *found) {
    BEGIN_ITEM(own);
    const uint end = stretches[own + 1].start;
    found += stretches[own].lines;
    uint start = stretches[own].start, line_start = start, column = 0, taken = 0;
    ulong quoted = 0, may_open = 1, irregular = 0;
    for (uint at = start; at < end; at += BLOCK) {
        __global const uchar *block = text + at;
        const ulong mine = bytes_before(at, end), quotes = bytes_of(block, '"') & mine;
        const ulong feeds = bytes_of(block, '\n') & mine;
        ulong ends = feeds | (bytes_of(block, separator) & mine);
        if (quotes | quoted) {
            const ulong inside = running_parity(quotes) ^ quoted;
            const ulong may_close = bytes_of(block + 1, '"') | bytes_of(block + 1, separator) |
                                    bytes_of(block + 1, '\n') | bytes_of(block + 1, '\r');
            irregular |= (quotes & inside & ~((ends | quotes) << 1 | may_open)) |
                         (quotes & ~inside & ~may_close) | (feeds & inside);
            ends &= ~inside | feeds;
            quoted = 0 - (inside >> 63);
        }
        may_open = (ends | quotes) >> 63;
        while (ends) {
            if (taken == count) {  // on to the end of the line
                const ulong later = ends & feeds, passed = ends & ~later & (later ^ (later - 1));
                column += count_bits(passed);
                if (!(ends ^= passed)) break;
            }
            const uint place = lowest_bit(ends), cell_end = at + place;
            if (taken < count && column == columns[taken]) {
                const uint length = cell_end - start;
                const Excerpt cell = {start, length - (length && text[cell_end - 1] == '\r')};
                found[(ulong)lines * taken++] = cell;
            }
            start = cell_end + 1, column++, ends &= ends - 1;
            if (!(feeds >> place & 1)) continue;
            if (column != width) {
                irregular |= cell_end - line_start > (text[line_start] == '\r');
                const Excerpt empty = {line_start, 0};
                while (taken < count) found[(ulong)lines * taken++] = empty;
            }
            line_start = start, column = taken = 0, found++;
        }
    }
    if (irregular) note(findings, IRREGULAR);
}

__kernel void code_cells(uint first, uint stop, __global const uchar *text, __global uint *findings,
                         __global Excerpt *cells, __global ulong *openings, uint bits,
                         __global uint *found, __global const Excerpt *given, uchar separator,
                         uint count, uint span) {
    BEGIN_ITEM(own);
    if (peek(findings + TABLE_FULL)) return;
    const Slots slots = {cells, openings, bits, findings};
    FOR_SPAN(at, own, count) found[at] = slot_of_cell(slots, text, given[at], separator);
}

// Which cells differ from the one before.
__kernel void mark_runs(uint first, uint stop, __global const uchar *text,
                        __global const Excerpt *cells, __global uchar *differs, uint count,
                        uint span) {
    BEGIN_ITEM(own);
    FOR_SPAN(at, own, count) {
        const Excerpt cell = cells[at], before = cells[at - (at > 0)];
        differs[at] = !at | (cell.length != before.length) |
                      !opens_with(text + before.start, text + cell.start, cell.length);
    }
}

__kernel void copy_cells(uint first, uint stop, __global const uchar *text,
                         __global const Excerpt *cells, __global const long *places,
                         __global uchar *copies, uint count, uint span) {
    BEGIN_ITEM(own);
    FOR_SPAN(at, own, count) {
        __global const uchar *byte = text + cells[at].start;
#pragma clang loop vectorize(disable) unroll(disable)
        for (long place = places[at], end = places[at + 1]; place < end; place++)
            copies[place] = *byte++;
    }
}

__kernel void recode(uint first, uint stop, __global uint *values, __global const uint *table,
                     uint count, uint span) {
    BEGIN_ITEM(own);
    FOR_SPAN(at, own, count) values[at] = table[values[at]];
}

// Recodes and sorts each row, and puts REPEAT in the place of a code that the row already has.
// It skips rows of over `longest` values. `ordered` may be `values`.
__kernel void order_rows(uint first, uint stop, __global const uint *values,
                         __global uint *ordered, __global const long *offsets,
                         __global uint *findings, __global const uint *table, uint longest,
                         uint rows, uint span) {
    BEGIN_ITEM(own);
    FOR_SPAN(row, own, rows) {
        __global const uint *given = values + offsets[row];
        __global uint *codes = ordered + offsets[row];
        const uint length = (uint)(offsets[row + 1] - offsets[row]);
        if (length > longest) {
            note(findings, LONG_ROWS);
            continue;
        }
        int previous = -1, descents = 0;
#pragma clang loop vectorize(disable) unroll(disable)
        for (size_t at = 0; at < length; at++) {
            const int code = codes[at] = table[given[at]];
            descents += code <= previous;
            previous = code;
        }
        if (!descents) continue;
        shell_sort(codes, length);
        for (uint at = length - 1; at; at--)
            if (codes[at] == codes[at - 1]) codes[at] = REPEAT, note(findings, REPEATS);
    }
}
