// What a node of the prefix tree is, and what becomes of it. Both searches follow these rules, and
// gpufpm/engines/eclat/layout.py mirrors the host's share.
//
// A node is an itemset. Its columns are the items that are frequent with it: first its witnesses,
// then its children. The subtree of a child may add only later children. Witnesses are items that
// the subtree may not add, kept to tell whether a set is closed or maximal. A perfect extension
// leaves the count as it is, so it joins the node and is not searched.
//
// A query may keep items apart: each code has an interval, and no itemset holds two that overlap.
// A node then drops the children that overlap its own item; its parent has dropped the others. Its
// perfect extensions may still overlap each other, so they are searched like any child.
//
// With WEIGHTED, a row stands for as many baskets as its weight, which is at least one. Bitmaps
// then begin with planes: bitmap p holds the rows whose weight has bit p.

#include "bits.cl"

enum { FREQUENT, CLOSED, MAXIMAL, GENERATORS };  // targets
enum { TALLY, HEADERS, RECORDS };                // what the search reports of a node

// The form in which a node hands its rows to its children.
enum {
    BUILD_NOTHING,
    BUILD_COLUMNS,   // its children are leaves, and read no rows
    BUILD_NARROWED,  // bitmaps, from the parent's bitmaps
    BUILD_BITMAPS,   // bitmaps, from the parent's lists
    BUILD_LISTS
};

#define TALLY_SIDE 64
// Bounds the itemsets of one record. Perfect extensions past it are searched like other items.
#define MOST_OPTIONAL 8
#define MOST_APART 256u  // children whose intervals one lane compares with each other

typedef struct {
    uint target, report;
    uint min_count, min_len, max_len;
    uint least_wanted;  // a top-k search skips subtrees with a lower count
    uint planes;
    uint apart;  // whether the codes have intervals
} Query;

typedef struct {
    uint start, stop;
} Interval;

typedef struct {
    uint code;
    uint count;  // of the node together with this item
    uint first;  // bitmaps: its first word; lists: its first occurrence
    uint extra;  // bitmaps: rows that were dropped but count; lists: how many occurrences
} Column;

typedef struct {
    uint column, count;  // a column of the parent, and its count in the node
#if WEIGHTED
    uint rows;  // that make up the count, where the parent has lists
#endif
} Candidate;

#if WEIGHTED
#define CANDIDATE(column, count, rows) ((Candidate){column, count, rows})
#define ROWS_OF(candidate) (candidate).rows
#else
#define CANDIDATE(column, count, rows) ((Candidate){column, count})
#define ROWS_OF(candidate) (candidate).count
#endif

// A node's place in the tree.
typedef struct {
    uint depth;      // items that were chosen on the way to it
    uint members;    // those, and their perfect extensions
    uint witnesses;
    uint width;      // witnesses and children
    uint words;      // in a bitmap; zero for lists
} Shape;

// What counting finds among the parent's columns, and what `judge` makes of it.
typedef struct {
    uint wanted, counting;
    uint children, witnesses, perfect;
    uint dominated;                       // witnesses that are in every row
    uint child_entries, witness_entries;  // sums of rows, where the parent has lists
    uint members, is_answer, build;
} Census;

// Stands for each itemset with all required members and any of the optional ones. A member is
// twice its code, plus one if it is optional.
typedef struct {
    uint count, required, optional;
    uint first_member, first_set, first_value;
} Record;

typedef struct {
    uint sets, values;
} Yield;

// A window of baskets, from which a root is built. `offsets` are those of the whole database, while
// `codes` and `weights` start at the window's first basket.
#define WINDOW_PARAMETERS                                                                   \
    __global const int *codes, __global const long *offsets, __global const uint *weights, \
        uint rows_before, uint rows

INLINE uint planes_of(const Query *query) { return WEIGHTED ? query->planes : 0; }

// The baskets that these rows of one word stand for. `planes` points at that word of the first.
INLINE uint weigh(const Query *query, ulong rows, __global const ulong *planes, size_t words) {
    if (!WEIGHTED) return count_bits(rows);
    uint total = 0;
    for (uint plane = query->planes; plane--;)
        total = 2 * total + count_bits(rows & planes[plane * words]);
    return total;
}

INLINE bool overlap(__global const Interval *intervals, uint left, uint right) {
    return (intervals[left].start < intervals[right].stop) &
           (intervals[right].start < intervals[left].stop);
}

INLINE bool is_condensed(const Query *query) {
    return query->target == CLOSED || query->target == MAXIMAL;
}

INLINE uint counts_all(const Query *query) {
    return query->target == FREQUENT && query->report == TALLY;
}

// The parent's columns from here on are counted for the node that adds `column`.
INLINE uint first_counted(const Query *query, uint column) {
    return is_condensed(query) ? 0 : column + 1;
}

INLINE Census open_census(const Query *query, Shape parent, uint column, uint count) {
    const uint longest = parent.members + parent.width - column;
    const bool extends = column + 1 < parent.width && parent.depth + 1 < query->max_len;
    Census census;  // Intel's compiler would keep a list of initial values in scratch memory
    census.wanted = count >= query->least_wanted && longest >= query->min_len;
    census.counting = census.wanted && (is_condensed(query) || extends);
    census.children = census.witnesses = census.perfect = census.dominated = 0;
    census.child_entries = census.witness_entries = 0;
    census.members = census.is_answer = census.build = 0;
    return census;
}

// Whether the perfect extensions must become children, which also keeps the node's record small.
INLINE bool searches_perfect(const Query *query, Shape parent, uint perfect) {
    if (query->apart) return true;
    return query->target == FREQUENT && query->report != TALLY &&
           parent.members - parent.depth + perfect > MOST_OPTIONAL;
}

// Compares the cost of counting all children in each form. layout.py does the same for the root.
INLINE bool suits_bitmaps(const Query *query, const Census *census, uint rows, uint words) {
    const ulong pairs = census->children * (census->children + 2ul * census->witnesses);
    const ulong row_length = (census->child_entries + 2ul * census->witness_entries) / rows;
    const ulong with_bitmaps = pairs * (words * (1 + planes_of(query) / 2) + COST_PER_PAIR);
    const ulong with_lists = census->child_entries * (COST_PER_ROW + COST_PER_ENTRY * row_length);
    return pairs < 1ul << 32 && with_bitmaps <= with_lists;
}

// Decides whether the node is an answer and what it builds. Under a parent with lists, it has
// `rows` rows, which would take `words` words.
INLINE void judge(const Query *query, Shape parent, Census *census, uint rows, uint words) {
    census->build = BUILD_NOTHING;
    census->is_answer = census->wanted && !census->dominated;
    if (!census->is_answer) {
        census->children = census->perfect = 0;
        return;
    }
    if (query->target == GENERATORS) census->perfect = 0;  // no generator holds one
    census->members = parent.members + 1 + census->perfect;
    if (query->target == MAXIMAL && census->children + census->witnesses) census->is_answer = false;
    if (is_condensed(query) && census->members >= query->max_len) census->children = 0;
    if (census->members + census->children < query->min_len) census->children = 0;
    if (census->children <= counts_all(query)) return;
    if (!is_condensed(query) && (census->children == 1 || parent.depth + 2 >= query->max_len))
        census->build = BUILD_COLUMNS;
    else if (parent.words) census->build = BUILD_NARROWED;
    else census->build = suits_bitmaps(query, census, rows, words) ? BUILD_BITMAPS : BUILD_LISTS;
}

// If the last children are frequent all together, so is every subset of them. Counting needs to
// visit none of them, and only the first can lead to a maximal set.
INLINE bool looks_ahead(const Query *query) {
    return counts_all(query) || query->target == MAXIMAL;
}

// How many of the last children, up to `most`, may all be in one itemset.
INLINE uint apart_suffix(__global const Interval *intervals, __global const Column *last,
                         uint most) {
    for (uint size = 1; size < most; size++)
        for (uint later = 0; later < size; later++)
            if (overlap(intervals, (last - size)->code, (last - later)->code)) return size;
    return most;
}

// The children that need no visit, if the last `suffix` are frequent all together.
INLINE uint skipped_of_suffix(const Query *query, __global const Interval *intervals,
                              __global const Column *last, uint suffix) {
    if (query->apart) suffix = apart_suffix(intervals, last, min(suffix, MOST_APART));
    return suffix - !counts_all(query);
}

// How many of the last children are frequent together even if no two of them miss the same row.
INLINE uint assured_suffix(const Query *query, __global const Column *last, uint children,
                           uint count) {
    uint size = 1, assured = last->count;
    for (; size < children; size++) {
        const uint missing = count - (last - size)->count;
        if (assured - query->min_count < missing) break;
        assured -= missing;
    }
    return size;
}

// The node's record, less its places in the output. Skipped children count as optional.
INLINE Record record_of(const Query *query, Shape parent, uint members, uint count, uint skipped) {
    const uint required = is_condensed(query) ? members : parent.depth + 1;
    return (Record){count, required, members - required + skipped, 0, 0, 0};
}

INLINE bool fits_tally(Record record) { return (record.required | record.optional) < TALLY_SIDE; }

INLINE uint tally_cell(Record record) { return record.required * TALLY_SIDE + record.optional; }

// The itemsets of a wanted length that a record stands for, and their items in all.
INLINE Yield yield_of(const Query *query, Record record) {
    const uint required = record.required, optional = record.optional;
    if (required >= query->min_len && required + optional <= query->max_len)
        return (Yield){1u << optional, ((2 * required + optional) << optional) / 2};
    Yield yield = {0, 0};
    for (uint taken = 0, ways = 1; taken <= optional; taken++) {
        if (required + taken >= query->min_len && required + taken <= query->max_len) {
            yield.sets += ways;
            yield.values += ways * (required + taken);
        }
        ways = ways * (optional - taken) / (taken + 1);
    }
    return yield;
}

INLINE void put_code(__global uchar *codes, size_t position, uint code, uint code_bytes) {
    if (code_bytes == 1) codes[position] = (uchar)code;
    else if (code_bytes == 2) ((__global ushort *)codes)[position] = (ushort)code;
    else ((__global uint *)codes)[position] = code;
}
