// Rules, and other rows with many numbers, as lines of text.
//
// A line has fields. Field f of a row is the word cells[f * rows + row], which `kinds` tells how to
// read. Each field has three texts in the table of literals, and one more text ends the line.
//
// In `spell_rows`, work-item b takes the `block_rows` rows from b * block_rows and writes them from
// positions[b] up to block_ends[b]. The host spaces the blocks generously, so that no padding
// reaches the next. A CPU has a block for each core, which the host writes one by one. A GPU has
// many small ones, and group b of `close_gaps` moves block b to packed_positions[b].
// Any group size.

#include "append_number.cl"

#define ROWS_AHEAD 32  // a processor does not follow so many columns by itself

enum Kind {
    SET,  // where it starts in `values`, above 32 bits of its size; it is not empty
    WHOLE,
    REAL,
};

// Measures repeat. A CPU remembers where it last wrote each of some doubles, and copies from there.
#define SLOT_BITS 11
#define MIXER 0x9E3779B97F4A7C15ul
typedef struct {
    ulong bits;
    uint start, length;
} Spelled;

enum Literal { BEFORE_FIELD, FOR_INFINITE, FOR_UNDEFINED, LITERALS_A_FIELD };

__kernel void spell_rows(uint rows, uint block_rows, uint fields, __global const uint *kinds,
                         __global const ulong *cells, __global const Code *values, uint codes,
                         __global const ulong *label_words, __global const long *label_starts,
                         __global const long *label_lengths, __global const ulong *literal_words,
                         __global const long *literal_starts, __global const long *literal_lengths,
                         __global const ulong *powers, uint plus, __global const long *positions,
                         __global uchar *text, __global long *block_ends) {
    BEGIN_KERNEL;
    const uint block = get_global_id(0), first = block * block_rows;
    if (first >= rows) return;
    const uint stop = min(first + block_rows, rows);
    const Texts labels = {label_words, label_starts, label_lengths};
    const Texts literals = {literal_words, literal_starts, literal_lengths};

    __global uchar *const opening = text + positions[block], *cursor = opening;
#if X86
    Spelled spelled[1 << SLOT_BITS];
    for (uint slot = 0; slot < 1 << SLOT_BITS; slot++) spelled[slot].bits = INFINITE;
#endif
    for (uint row = first; row < stop; row++) {
        for (uint field = 0; field < fields; field++) {
            const ulong cell = cells[field * rows + row];
#if X86
            __builtin_prefetch((const void *)(ulong)(cells + field * rows + row + ROWS_AHEAD));
#endif
            const uint own = field * LITERALS_A_FIELD;
            cursor = append(cursor, literals, own + BEFORE_FIELD, WORDS);
            if (kinds[field] == SET) {
                __global const Code *set = values + (cell >> 32);
                cursor = append_set(cursor, labels, codes, set, (uint)cell, WORDS);
            } else if (kinds[field] == WHOLE) {
                cursor = append_whole(cursor, (long)cell);
            } else if ((cell & INFINITE) != INFINITE) {
#if X86
                Spelled *last = spelled + (cell * MIXER >> (64 - SLOT_BITS));
                if (last->bits == cell) {
                    for (uint byte = 0; byte < LONGEST_NUMBER; byte += WORD)
                        store_word(cursor + byte, load_word(opening + last->start + byte));
                    cursor += last->length;
                    continue;
                }
                __global uchar *const start = cursor;
#endif
                cursor = append_finite(cursor, cell, (__global const Power *)powers, plus);
#if X86
                *last = (Spelled){cell, (uint)(start - opening), (uint)(cursor - start)};
#endif
            } else {
                const uint literal = own + (cell == INFINITE ? FOR_INFINITE : FOR_UNDEFINED);
                cursor = append(cursor, literals, literal, WORDS);
            }
        }
        cursor = append(cursor, literals, fields * LITERALS_A_FIELD, WORDS);
    }
    block_ends[block] = cursor - text;
}

__kernel void close_gaps(__global const uchar *text, __global const long *positions,
                         __global const long *packed_positions, __global uchar *packed) {
    BEGIN_KERNEL;
    const long from = positions[GROUP], to = packed_positions[GROUP];
    const uint length = (uint)(packed_positions[GROUP + 1] - to);
    FOR_LANES(byte, 0, length) packed[to + byte] = text[from + byte];
}
