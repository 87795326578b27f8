// Itemsets as lines of text.
//
// A line is the text of each code in a row, then an ending. Both come from tables (append.cl).
//
// Work-item b takes the `block_rows` rows from b * block_rows, and `write_blocks` puts their text
// at positions[b]. A GPU has many small blocks, which must join up: `measure_blocks` gives the
// bytes of each, and the host sums them into positions. A CPU saves that pass: it has a block for
// each core, which the host spaces generously and writes up to its `block_ends`. Any group size.
// The ending of a row is text picks[row] - first_pick.
// `values` begins at the first row, so offsets[0] is its position 0. No row is empty.

#include "append.cl"

#define CAREFUL_ROWS (WORD / 2)  // they cover any padding, since a line has two bytes or more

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
