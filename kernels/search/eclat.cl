// The search in the CPU shape, as one program, so that a run builds or loads only one.

#include "expand.cl"
#include "prepare.cl"
#include "search.cl"
