// Itemsets as lines of text.
//
// A line is the text of each code in a row, then an ending. Both come from tables in which text i
// starts at word starts[i] and is padded to whole 64-bit words. A label has two texts: the one at
// `codes + code` opens a line, and the one at `code` follows another label.
//
// Work-item b takes the `block_rows` rows from b * block_rows, and `write_blocks` puts their text
// at positions[b]. A GPU has many small blocks, which must join up: `measure_blocks` gives the
// bytes of each, and the host sums them into positions. A CPU saves that pass: it has a block for
// each core, which the host spaces generously and writes up to its `block_ends`. Any group size.
// The ending of a row is text picks[row] - first_pick.
// `values` begins at the first row, so offsets[0] is its position 0. No row is empty.

#include "lanes.cl"

#if CODE_BYTES == 1
typedef uchar Code;
#elif CODE_BYTES == 2
typedef ushort Code;
#else
typedef uint Code;
#endif

#define WORD 8
#define CAREFUL_ROWS (WORD / 2)  // they cover any padding, since a line has two bytes or more

// A CPU's gather instructions are slower than plain loads, and texts are too short for vectors.
#ifdef __x86_64__
#define SCALAR _Pragma("clang loop vectorize(disable)")
#else
#define SCALAR
#endif

typedef struct {
    __global const ulong *words;
    __global const long *starts, *lengths;
} Texts;

// One store at any address; PoCL's vstore8 takes eight.
typedef struct __attribute__((packed)) {
    ulong word;
} Unaligned;

typedef enum {
    ONE_WORD,  // every text of the table is one word, so text i is word i
    WORDS,     // the next text overwrites the padding
    BYTES,     // at the end of a block, where padding would fall into another work-item's text
} Copying;

INLINE __global uchar *append(__global uchar *cursor, Texts texts, long text, Copying copying) {
    const long length = texts.lengths[text];
    __global const ulong *words = texts.words + (copying == ONE_WORD ? text : texts.starts[text]);
    if (copying == BYTES) {
        __global const uchar *bytes = (__global const uchar *)words;
        SCALAR for (long byte = 0; byte < length; byte++) cursor[byte] = bytes[byte];
    } else {
        __global Unaligned *target = (__global Unaligned *)cursor;
        target[0].word = words[0];
        if (copying == WORDS)
            SCALAR for (long word = 1; word * WORD < length; word++)
                target[word].word = words[word];
    }
    return cursor + length;
}

INLINE __global uchar *append_set(__global uchar *cursor, Texts labels, uint codes,
                                  __global const Code *set, long size, Copying copying) {
    cursor = append(cursor, labels, codes + (long)set[0], copying);
    SCALAR for (long item = 1; item < size; item++)
        cursor = append(cursor, labels, set[item], copying);
    return cursor;
}

__kernel void measure_blocks(uint rows, uint block_rows, __global const Code *values,
                             __global const long *offsets, __global const long *picks,
                             long first_pick, uint codes, __global const long *label_lengths,
                             __global const long *ending_lengths, __global long *block_bytes) {
    BEGIN_KERNEL;
    const uint block = get_global_id(0), first = block * block_rows;
    if (first >= rows) return;
    const uint stop = min(first + block_rows, rows);

    // Every opening is the same text in place of the same separator.
    long bytes = (stop - first) * (label_lengths[codes] - label_lengths[0]);
    const long stop_value = offsets[stop] - offsets[0];
    SCALAR for (long value = offsets[first] - offsets[0]; value < stop_value; value++)
        bytes += label_lengths[values[value]];
    SCALAR for (uint row = first; row < stop; row++)
        bytes += ending_lengths[picks[row] - first_pick];
    block_bytes[block] = bytes;
}

__kernel void write_blocks(uint rows, uint block_rows, __global const Code *values,
                           __global const long *offsets, __global const long *picks,
                           long first_pick, uint codes,
                           __global const ulong *label_words, __global const long *label_starts,
                           __global const long *label_lengths, __global const ulong *ending_words,
                           __global const long *ending_starts, __global const long *ending_lengths,
                           __global const long *positions, __global uchar *text,
                           __global long *block_ends) {
    BEGIN_KERNEL;
    const uint block = get_global_id(0), first = block * block_rows;
    if (first >= rows) return;
    const uint stop = min(first + block_rows, rows);
    const Texts labels = {label_words, label_starts, label_lengths};
    const Texts endings = {ending_words, ending_starts, ending_lengths};
    const bool short_labels = label_starts[2 * (long)codes] == 2 * (long)codes;

    __global uchar *cursor = text + positions[block];
    __global const Code *set = values + (offsets[first] - offsets[0]);
    for (uint row = first; row < stop; row++) {
        const long size = offsets[row + 1] - offsets[row];
        if (row + CAREFUL_ROWS >= stop) {
            cursor = append_set(cursor, labels, codes, set, size, BYTES);
            cursor = append(cursor, endings, picks[row] - first_pick, BYTES);
        } else {
            if (short_labels) cursor = append_set(cursor, labels, codes, set, size, ONE_WORD);
            else cursor = append_set(cursor, labels, codes, set, size, WORDS);
            cursor = append(cursor, endings, picks[row] - first_pick, WORDS);
        }
        set += size;
    }
    block_ends[block] = cursor - text;
}
