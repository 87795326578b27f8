// Runs one launch lane by lane, and counts. compiling.py adds the calls to `enter` and `touch`.
//
// Every lane's steps are counted. In a sample of the groups each lane also leaves a trace of its
// blocks, and the traces of a wave are replayed in lockstep: the lanes that wait at the earliest
// block run it, and the others idle.

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

typedef unsigned int uint;
typedef unsigned long ulong;
typedef void (*Kernel)(void **arguments);
void *realloc(void *, ulong);

#define WAVE 32
#define SECTOR_BYTES 32
#define SECTOR_SLOTS (1 << 20)  // a group that touches more is counted as if it had forgotten some
#define STACK_BYTES (1 << 16)
#define END (~0u)

// One for each group. Only a sampled group has the last three.
typedef struct {
    ulong steps, busiest_lane, atomics, wave_steps, slowest_wave, bytes;
} Counts;

// A block's place in the kernel in the high half, and its steps in the low half.
typedef struct {
    uint *blocks;
    ulong length, room;
} Trace;

ulong steps;  // of the present lane
static uint lane, lanes, group, groups, last_place, tracing;
static ulong stamp, stack;
static Counts *counts;
static Trace traces[WAVE];
static struct { ulong sector, stamp; } sectors[SECTOR_SLOTS];

ulong get_global_id(uint axis) { return (ulong)group * lanes + lane; }
ulong get_global_size(uint axis) { return (ulong)groups * lanes; }
ulong get_group_id(uint axis) { return group; }
ulong get_local_id(uint axis) { return lane; }
ulong get_local_size(uint axis) { return lanes; }

// A group pays once for reading a sector and once for writing it, and shares none with another.
void touch(const void *pointer, ulong bytes, uint writes) {
    const ulong address = (ulong)pointer;
    if (address - (stack - STACK_BYTES) < 2 * STACK_BYTES) return;  // registers, on a card
    for (ulong at = address / SECTOR_BYTES; at * SECTOR_BYTES < address + bytes; at++) {
        const ulong sector = 2 * at + writes, slot = (sector * 0x9E3779B97F4A7C15ul) >> 44;
        if (sectors[slot].sector == sector && sectors[slot].stamp == stamp) continue;
        sectors[slot].sector = sector;
        sectors[slot].stamp = stamp;
        counts->bytes += SECTOR_BYTES;
    }
}

static uint exchange(uint *place, uint value) {
    const uint old = *place;
    *place = value;
    counts->atomics++;
    for (uint writes = 0; tracing && writes < 2; writes++) touch(place, 4, writes);
    return old;
}

uint atomic_add(uint *place, uint amount) { return exchange(place, *place + amount); }
uint atomic_or(uint *place, uint bits) { return exchange(place, *place | bits); }
uint atomic_cmpxchg(uint *place, uint old, uint value) {
    return exchange(place, *place == old ? value : *place);
}

static void append(uint block) {
    Trace *trace = traces + lane % WAVE;
    if (trace->length == trace->room) {
        trace->room = 2 * trace->room + 1024;
        trace->blocks = realloc(trace->blocks, 4 * trace->room);
    }
    trace->blocks[trace->length++] = block;
}

// A lane that goes back to the head of a loop first waits for the others at the loop's end.
void enter(uint place, uint loop_end, uint block_steps) {
    if (place <= last_place) append(loop_end << 16);
    append(place << 16 | block_steps);
    last_place = place;
}

static ulong replay(void) {
    const uint *next[WAVE];
    uint waiting[WAVE];
    for (uint each = 0; each < WAVE; each++) waiting[each] = *(next[each] = traces[each].blocks);
    for (ulong total = 0;;) {
        uint earliest = END;
        for (uint each = 0; each < WAVE; each++)
            earliest = waiting[each] < earliest ? waiting[each] : earliest;
        if (earliest == END) return total;
        total += earliest & 0xffff;
        for (uint each = 0; each < WAVE; each++)
            waiting[each] = *(next[each] += waiting[each] == earliest);
    }
}

static void trace_lane(Kernel traced, void **arguments) {
    last_place = traces[lane % WAVE].length = 0;
    traced(arguments);
    append(END);
    if (lane % WAVE < WAVE - 1) return;
    const ulong wave_steps = replay();
    counts->wave_steps += wave_steps;
    if (wave_steps > counts->slowest_wave) counts->slowest_wave = wave_steps;
}

void launch(Kernel plain, Kernel traced, void **arguments, uint group_count, uint group_size,
            const char *is_sampled, Counts *all_counts) {
    groups = group_count;
    lanes = group_size;
    stack = (ulong)__builtin_frame_address(0);
    for (group = 0; group < groups; group++, stamp++) {
        counts = all_counts + group;
        tracing = is_sampled[group];
        for (lane = 0; lane < lanes; lane++) {
            steps = 0;
            if (tracing) trace_lane(traced, arguments);
            else plain(arguments);
            counts->steps += steps;
            if (steps > counts->busiest_lane) counts->busiest_lane = steps;
        }
    }
}
