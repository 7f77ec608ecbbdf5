#pragma once

// The heap verifier. It shares no traversal code with the collectors, and reads objects through the
// binding's inspector, so that it can detect their faults.

#include <cstdint>
#include <functional>
#include <vector>

#include "lifeline/ref.h"
#include "runtime/heap/core/collector_context.h"

namespace lifeline {

// In a pause: returns the roots that are not null.
std::vector<Ref> ListRoots(const CollectorContext& context);

// In a pause: calls `visit` once for each reachable object. Throws Error at the first reference
// that does not point to the start of a valid object on used pages.
void ForEachVerifiedObject(const CollectorContext& context, const std::function<void(Ref)>& visit);

// Suspends the mutators and checks every reachable object. If the heap is corrupt it ends the
// process, since mutators must not run on it and there is no caller to throw to.
void VerifyHeapOrExit(const CollectorContext& context, uint64_t collection_number);

}  // namespace lifeline
