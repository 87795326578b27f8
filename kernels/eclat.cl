// The search in the CPU shape, as one program, so that a run builds or loads only one.

#include "expand.cl"
#include "prepare.cl"
#include "search.cl"

// Reading comes along: PoCL takes a tenth of a second to load any program, even from its cache.
#if !WIDE_ENTRIES && !WEIGHTED
#include "cells.cl"
#endif
