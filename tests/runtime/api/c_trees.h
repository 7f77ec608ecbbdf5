#pragma once

#include "lifeline/lifeline.h"

#ifdef __cplusplus
extern "C" {
#endif

// Runs binary-trees through the C API. Returns the number of nodes visited, or 0 if a call failed.
uint64_t RunTreesInC(lifeline_heap* heap, int depth);

#ifdef __cplusplus
}
#endif
