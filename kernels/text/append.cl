// Copies texts from tables in which text i starts at word starts[i] and is padded to whole 64-bit
// words. A label has two texts: the one at `codes + code` opens a set, and the one at `code`
// follows another label. Each function returns the cursor behind what it wrote.

#include "unaligned.cl"

#if CODE_BYTES == 1
typedef uchar Code;
#elif CODE_BYTES == 2
typedef ushort Code;
#else
typedef uint Code;
#endif

#define WORD 8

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
        store_word(cursor, words[0]);
        if (copying == WORDS)
            SCALAR for (long word = 1; word * WORD < length; word++)
                store_word(cursor + word * WORD, words[word]);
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
