// The kernels of the depth-first miner, as one program, so that a run builds or loads only one.

#include "expand.cl"
#include "prepare.cl"
#include "search.cl"
