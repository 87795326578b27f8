// Bugs that a CPU forgives, to show that the checks can fail.

__kernel void missing_barrier(__global int *values) {
    __local int tile[8];
    tile[get_local_id(0)] = values[get_local_id(0)];
    values[get_local_id(0)] = tile[7 - get_local_id(0)];
}

__kernel void past_the_end(__global int *values) {
    int unused;
    values[get_local_id(0) + 1] = 0;
}

__kernel void too_much_local_memory(__global int *values) {
    volatile __local int tile[9000];
    tile[get_local_id(0)] = 1;
    values[get_local_id(0)] = tile[get_local_id(0)];
}

__kernel void private_array(__global uint *values) {
    uint own[2048];
    for (uint index = 0; index < values[0]; index++) own[values[index] % 2048] = index;
    values[get_global_id(0)] = own[values[1] % 2048];
}

#define EACH _Pragma("unroll") for (int index = 0; index < 40; index++)

__kernel void too_many_registers(volatile __global uint8 *values) {
    uint8 held[40];
    EACH held[index] = values[get_global_id(0) + index];
    EACH values[get_global_id(0) + index] = held[39 - index];
}
