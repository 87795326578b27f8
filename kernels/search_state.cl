// What the depth-first search keeps. gpufpm/engines/eclat/layout.py mirrors the host's share.
//
// A node of the prefix tree is an itemset. Its columns are the items that are frequent with it:
// first its witnesses, then its children. The subtree of a child may add only later children.
// Witnesses are items that the subtree may not add, kept to tell whether a set is closed or
// maximal. A perfect extension leaves the count as it is, so it joins the node and is not searched.

#include "bits.cl"

#if WIDE_ENTRIES
typedef uint Entry;  // in a list: a column plus one, or zero for the end of a row
#else
typedef ushort Entry;
#endif

enum { FREQUENT, CLOSED, MAXIMAL, GENERATORS };  // targets
enum { TALLY, HEADERS, RECORDS };                // what the search reports of a node
enum { UNPREPARED, IDLE, PAUSED, OUT_OF_ARENA, OUT_OF_LEVELS, RUNNING };

#define TALLY_SIDE 32
#define ARENA_SLACK 256  // wide loads may pass the end of an arena
// Bounds the itemsets of one record. Perfect extensions past it are searched like other items.
#define MOST_OPTIONAL 8

// An offset in bytes into the worker's arena or, with the low bit set, into the root's rows.
typedef ulong Place;
#define NO_MASK (~0ul)

typedef struct {
    uint code;
    uint count;  // of the node together with this item
    uint first;  // bitmaps: its first word; lists: its first occurrence
    uint extra;  // bitmaps: rows that were dropped but count; lists: how many occurrences
} Column;

// A node whose children are being visited.
typedef struct {
    Place columns;
    Place rows;       // bitmaps, one per column; or lists of entries, one per row
    Place selection;  // bitmaps: the mask of the node's rows; lists: where each child occurs
    Place top;        // where free memory starts
    uint words;       // in a bitmap; zero for lists
    uint witnesses;
    uint width;    // witnesses and children
    uint members;  // items on the path, perfect extensions included
} Frame;

typedef struct {
    Frame root;
    ulong arena_bytes;
    ulong budget;    // work, roughly in cycles, after which a worker pauses
    ulong patience;  // work after which it pauses to share with workers at rest
    uint target, report;
    uint min_count, min_len, max_len;
    uint least_wanted;  // a top-k search skips subtrees with a lower count
    uint longest_row;
    uint levels;        // frames that a worker has room for
    uint worker_bytes;  // a Worker with its trail
    uint most_records, most_members, most_values;
    ulong member_places;  // of each worker: room for one record past `most_members`
} Job;

// The way from the root: at each level, the child taken. Children below `left` are still to do,
// and the host may make tasks of them between launches.
typedef struct {
    uint taken, left;
} Step;

// Survives between launches. The worker's trail of Steps follows it.
typedef struct {
    ulong work;
    uint status;
    uint depth;    // of the innermost frame
    uint floor;    // the depth at which the task hangs
    uint pending;  // steps of the trail still to take; all but the last were reported before
    uint tasks, records, sets, values;  // of this launch
} Worker;

// Stands for each itemset with all required members and any of the optional ones.
typedef struct {
    uint count, required, optional;
    uint first_member, first_set, first_value;  // from the start of this worker's share
} Record;

typedef struct {
    uint column, count;  // a column of the parent, and its count in the node
} Candidate;

// One worker's view of memory.
typedef struct {
    __global uchar *root, *arena;
    __global const Column *root_columns;
    __global Step *trail;
    __global Frame *frames;
    __global Candidate *found, *children, *witnesses;
    __global uint *perfect;   // columns of the parent
    __global uint *path;      // twice the code of each member, plus one if it is optional
    __global uint *counters;  // indexed by Entry, and all zero between nodes
    __global uint *keys, *places;
    __global ulong *tally;  // nodes by required and optional members
    __global Record *records;
    __global uint *members;
} Memory;

enum { BUILD_NOTHING, BUILD_COLUMNS, BUILD_MASKED, BUILD_BITMAPS, BUILD_LISTS };

// The node in hand, shared by the lanes.
typedef struct {
    Worker worker;
    ulong next_check;
    uint members_used;

    Frame parent, frame;
    Column item;  // what the node adds to its parent
    uint column;  // the same, as an index
    uint first;   // the parent's columns from here on are counted
    uint wanted, counting;

    uint strip_entries;
    uint found, children, witnesses, perfect, dominated;
    uint child_entries, witness_entries, occurrences;

    uint build, unordered, is_answer, record_at, left;
    uint surveying, kept_rows, full_rows, kept_witnesses;
} Node;

#define NO_RECORD (~0u)

INLINE bool is_condensed(const Job *job) {
    return job->target == CLOSED || job->target == MAXIMAL;
}

INLINE __global uchar *at(const Memory *memory, Place place) {
    return (place & 1 ? memory->root : memory->arena) + (place & ~1ul);
}

INLINE ulong aligned(ulong bytes) { return (bytes + 31) & ~31ul; }

INLINE __global const Column *parent_columns(const Memory *memory, SHARED const Node *node) {
    return node->worker.depth ? (__global const Column *)(memory->arena + node->parent.columns)
                              : memory->root_columns;
}

INLINE __global Column *own_columns(const Memory *memory, SHARED const Node *node) {
    return (__global Column *)(memory->arena + node->frame.columns);
}

// Takes memory for the node. The caller checks `top` against the arena before it is used.
INLINE Place reserve(SHARED Node *node, ulong bytes) {
    const Place place = node->frame.top;
    node->frame.top += aligned(bytes);
    return place;
}

// Files a column of the parent that comes after the node's own, by its count in the node.
INLINE void file_later(const Job *job, const Memory *memory, SHARED Node *node, Candidate later) {
    const uint perfect = later.count == node->item.count;
    LANES_APPEND(memory->perfect, &node->perfect, later.column, perfect);
    const uint child = (later.count >= job->min_count) & !perfect;
    LANES_APPEND(memory->children, &node->children, later, child);
}

// The same for one that comes before. If it is in every row, no set of the subtree is closed.
INLINE void file_earlier(const Job *job, const Memory *memory, SHARED Node *node,
                         Candidate earlier) {
    lanes_add(&node->dominated, earlier.count == node->item.count);
    LANES_APPEND(memory->witnesses, &node->witnesses, earlier, earlier.count >= job->min_count);
}
