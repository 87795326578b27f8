// What the depth-first search keeps. gpufpm/engines/eclat/depth_first/layout.py mirrors the
// host's share.

#include "../node.cl"

// On processors newer than itself, the PoCL wheel calls the built-in functions and inlines none.
#if X86
#define LESSER_AND_GREATER(Type)                                                    \
    INLINE __attribute__((overloadable)) Type lesser(Type left, Type right) {       \
        return left < right ? left : right;                                         \
    }                                                                               \
    INLINE __attribute__((overloadable)) Type greater(Type left, Type right) {      \
        return left < right ? right : left;                                         \
    }
LESSER_AND_GREATER(int) LESSER_AND_GREATER(uint) LESSER_AND_GREATER(long) LESSER_AND_GREATER(ulong)
#undef min
#undef max
#define min lesser
#define max greater
#endif

#if WIDE_ENTRIES
typedef uint Entry;  // in a list: a column plus one, or zero for the end of a row
#else
typedef ushort Entry;
#endif

// Where a child occurs in a list. A counter has the rows in its high half, if they have weights.
#if WEIGHTED
typedef struct {
    uint position, weight;
} Occurrence;
typedef ulong Counter;
INLINE Occurrence occurrence_at(uint at, uint weight) { return (Occurrence){at, weight}; }
INLINE uint weight_of(__global const Occurrence *row) { return row->weight; }
INLINE Counter counter_step(uint weight) { return 1ul << 32 | weight; }
#else
typedef struct {
    uint position;
} Occurrence;
typedef uint Counter;
INLINE Occurrence occurrence_at(uint at, uint weight) { return (Occurrence){at}; }
INLINE uint weight_of(__global const Occurrence *row) { return 1; }
INLINE Counter counter_step(uint weight) { return 1; }
#endif

// For the steps that pass over all rows of a node. Inlined, they add seconds to the compiling of
// the search, and save nothing in a run.
#if X86
#define NOT_INLINE static __attribute__((noinline, min_vector_width(512)))
#else
#define NOT_INLINE static __attribute__((noinline))
#endif

// Calls such a step on copies. A compiler keeps the worker's state in registers only as long as no
// call has its address.
#define CALL_ON_COPY(step, job, memory, node)         \
    do {                                              \
        const Job job_copy = *(job);                  \
        const Memory memory_copy = *(memory);         \
        Node node_copy = *(node);                     \
        step(&job_copy, &memory_copy, &node_copy);    \
        (node)->frame = node_copy.frame;              \
        (node)->worker.work = node_copy.worker.work;  \
    } while (0)

// Passes over entries take a batch through one step after the other. A processor that has seen a
// load meet an earlier store makes it wait for the address of every store before it, so a store
// whose address must itself be loaded would hold up the next entry.
#define BATCH 8
#define FOR_BATCH(index) _Pragma("unroll") for (size_t index = 0; index < BATCH; index++)
#if X86
#define END_OF_STEP __asm__ volatile("" ::: "memory")
#else
#define END_OF_STEP
#endif

INLINE void load_batch(size_t *batch, __global const Entry *entries) {
    FOR_BATCH(index) batch[index] = entries[index];
    END_OF_STEP;
}

// Follows a list of entries with empty rows, which fill its last batch.
INLINE void pad_batch(__global Entry *end) { FOR_BATCH(index) end[index] = 0; }

enum { UNPREPARED, IDLE, PAUSED, OUT_OF_ARENA, OUT_OF_LEVELS, RUNNING };

#define COUNTERS_AT_ONCE 64  // a scan may pass the last counter by so many
#define ARENA_SLACK 256  // wide loads may pass the end of an arena

// An offset in bytes into the worker's arena or, with the low bit set, into the root's rows.
typedef ulong Place;
#define NO_MASK (~0ul)

// A node whose children are being visited.
typedef struct {
    Place columns;    // zero for those of the root
    Place rows;       // bitmaps, one per column; or lists of entries, one per row; or a table
    Place selection;  // the mask of the node's rows; or where each child occurs; or the node's cell
    Place top;        // where free memory starts
    uint words;       // in a bitmap; zero for lists
    uint witnesses;
    uint width;    // witnesses and children
    uint members;  // items on the path, perfect extensions included
    uint table_bits;
    uint tail_bits;  // the last children, which are to share a table
    uint has_tail;   // whether its frame lies at `top`
    uint count;
} Frame;

typedef struct {
    Frame root;
    ulong arena_bytes;
    ulong budget;    // work, roughly in cycles, after which a worker pauses
    ulong patience;  // work after which it pauses to share with workers at rest
    Query query;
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

// One worker's view of memory.
typedef struct {
    __global uchar *root, *arena;
    __global const Column *root_columns;
    __global const Interval *intervals;
    __global Step *trail;
    __global Frame *frames;
    __global Candidate *found, *children, *witnesses;
    __global uint *perfect;   // columns of the parent
    __global uint *sorted_paths;  // for each level, the lowest KEYS_AT_ONCE members in order
    __global uint *path;      // the members, in the order in which they were added
    __global Counter *counters;  // indexed by Entry, and all zero between nodes
    __global uint *keys, *places;
    __global ulong *tally;  // nodes by required and optional members
    __global Record *records;
    __global uint *members;
    uint workers;  // that share the tasks
} Memory;

// The node in hand.
typedef struct {
    Worker worker;
    ulong next_check;
    uint members_used;

    Frame parent, frame;
    Column item;  // what the node adds to its parent
    uint column;  // the same, as an index
    uint first;   // the parent's columns from here on are counted
    Census census;

    uint strip_entries, found, occurrences;
    uint unordered, left, kept_rows, full_rows, kept_witnesses;
} Node;

INLINE Shape parent_shape(const Node *node) {
    return (Shape){node->worker.depth, node->parent.members, node->parent.witnesses,
                   node->parent.width, node->parent.words};
}

INLINE __global uchar *at(const Memory *memory, Place place) {
    return (place & 1 ? memory->root : memory->arena) + (place & ~1ul);
}

INLINE ulong aligned(ulong bytes) { return (bytes + 31) & ~31ul; }

INLINE __global const Column *parent_columns(const Memory *memory, const Node *node) {
    return node->parent.columns ? (__global const Column *)(memory->arena + node->parent.columns)
                                : memory->root_columns;
}

INLINE __global Column *own_columns(const Memory *memory, const Node *node) {
    return (__global Column *)(memory->arena + node->frame.columns);
}

INLINE __global const Column *last_column(const Memory *memory, const Node *node) {
    return own_columns(memory, node) + node->frame.width - 1;
}

// Takes memory for the node. The caller checks `top` against the arena before it is used.
INLINE Place reserve(Node *node, ulong bytes) {
    const Place place = node->frame.top;
    node->frame.top += aligned(bytes);
    return place;
}

// Adds `value` to a list if `keep` is 1. It always stores, to save a branch, so the list needs one
// spare place.
#define APPEND(list, length, value, keep) ((list)[length] = (value), (length) += (keep))

// Files a column of the parent that comes after the node's own, by its count in the node.
INLINE void file_later(const Job *job, const Memory *memory, Node *node, Candidate later) {
    const uint perfect = later.count == node->item.count;
    APPEND(memory->perfect, node->census.perfect, later.column, perfect);
    const uint child = (later.count >= job->query.min_count) & !perfect;
    APPEND(memory->children, node->census.children, later, child);
}

// The same for one that comes before. If it is in every row, no set of the subtree is closed.
INLINE void file_earlier(const Job *job, const Memory *memory, Node *node, Candidate earlier) {
    node->census.dominated += earlier.count == node->item.count;
    const uint witness = earlier.count >= job->query.min_count;
    APPEND(memory->witnesses, node->census.witnesses, earlier, witness);
}
