// Itemsets as lines of text.
//
// A line is the text of each code in a row, then an ending. Both come from tables in which text i
// starts at word starts[i] and is padded to whole 64-bit words. A label has two texts: the one at
// `codes + code` opens a line, and the one at `code` follows another label.
//
// Work-item b takes the ROWS_A_BLOCK rows from b * ROWS_A_BLOCK. `measure_blocks` gives the bytes
// of each block, the host sums them into positions, and `write_blocks` fills them. Any group size.

#ifndef CODE  // the integer type of a code
#define CODE uint
#endif

#ifndef ROWS_A_BLOCK  // enough that the careful end of a block costs little
#define ROWS_A_BLOCK 64
#endif

#define WORD 8

// A CPU's gather instructions are slower than plain loads, and texts are too short for vectors.
#ifdef __x86_64__
#define SCALAR _Pragma("clang loop vectorize(disable)")
#else
#define SCALAR
#endif

// One store at any address; PoCL's vstore8 takes eight.
typedef struct __attribute__((packed)) {
    ulong word;
} Unaligned;

__kernel void measure_blocks(uint rows, __global const CODE *values, __global const long *offsets,
                             __global const long *picks, uint codes,
                             __global const long *label_lengths,
                             __global const long *ending_lengths, __global long *block_bytes) {
    uint block = get_global_id(0), first = block * ROWS_A_BLOCK;
    if (first >= rows) return;
    uint last = min(first + ROWS_A_BLOCK, rows);

    long bytes = 0;
    SCALAR for (long value = offsets[first]; value < offsets[last]; value++)
        bytes += label_lengths[values[value]];
    SCALAR for (uint row = first; row < last; row++) {
        long opener = values[offsets[row]];
        bytes += label_lengths[codes + opener] - label_lengths[opener] + ending_lengths[picks[row]];
    }
    block_bytes[block] = bytes;
}

// Copies a text a word at a time, and the next text overwrites the padding. Near `end`, where the
// padding would fall into another work-item's block, it copies bytes.
static inline __global uchar *append(__global uchar *cursor, __global const uchar *end,
                                     __global const ulong *text, long length) {
    if (end - cursor >= length + WORD) {
        __global Unaligned *target = (__global Unaligned *)cursor;
        target[0].word = text[0];
        SCALAR for (long word = 1; word * WORD < length; word++) target[word].word = text[word];
    } else {
        __global const uchar *bytes = (__global const uchar *)text;
        SCALAR for (long byte = 0; byte < length; byte++) cursor[byte] = bytes[byte];
    }
    return cursor + length;
}

__kernel void write_blocks(uint rows, __global const CODE *values, __global const long *offsets,
                           __global const long *picks, uint codes,
                           __global const ulong *label_words, __global const long *label_starts,
                           __global const long *label_lengths, __global const ulong *ending_words,
                           __global const long *ending_starts, __global const long *ending_lengths,
                           __global const long *positions, __global uchar *text) {
    uint block = get_global_id(0), first = block * ROWS_A_BLOCK;
    if (first >= rows) return;
    uint last = min(first + ROWS_A_BLOCK, rows);

    __global uchar *cursor = text + positions[block];
    __global const uchar *end = text + positions[block + 1];
    for (uint row = first; row < last; row++) {
        long form = codes;
        for (long value = offsets[row], stop = offsets[row + 1]; value < stop; value++) {
            long label = form + values[value];
            cursor = append(cursor, end, label_words + label_starts[label], label_lengths[label]);
            form = 0;
        }
        long ending = picks[row];
        cursor = append(cursor, end, ending_words + ending_starts[ending], ending_lengths[ending]);
    }
}
