#pragma once

// The detection of stale raw references, for LIFELINE_CHECK_REFS. At a safepoint a thread loses the
// right to use every raw reference but those in its handles. Both functions do nothing unless the
// program contains code that was compiled with that macro.

#include "runtime/heap/thread/attached_thread.h"

namespace lifeline {

// Called when `thread` enters the native state.
void ForgetRawRefs(const AttachedThread& thread);
// Called when it leaves that state.
void RememberRoots(const AttachedThread& thread);

}  // namespace lifeline
