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
    __local int tile[9000];
    tile[get_local_id(0)] = 1;
    values[get_local_id(0)] = tile[get_local_id(0)];
}
