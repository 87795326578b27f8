// Kernels for the tests of CLProgram.

#ifndef STEP
#define STEP 1
#endif

typedef struct {
    int low, high;
} Range;

__kernel void advance(__global int *values, uint count) {
    if (get_global_id(0) < count) values[get_global_id(0)] += STEP;
}

__kernel void echo(__global long *out, char tiny, unsigned int plain, ulong wide, float real,
                   Range range) {
    out[0] = tiny;
    out[1] = plain;
    out[2] = (long)(wide >> 1);
    out[3] = (long)(real * 4);
    out[4] = range.high - range.low;
}

__kernel void reverse_groups(__global int *values, __local int *tile) {
    tile[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
}
