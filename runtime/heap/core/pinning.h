#pragma once

#include "lifeline/ref.h"
#include "runtime/heap/core/collector_context.h"

namespace lifeline {

// Keeps `object` at its address and mapped until the matching UnpinObject, so that it can be passed
// to a system call. The caller is a running mutator, and keeps the object alive. Pins nest.
void PinObject(const CollectorContext& context, Ref object);
void UnpinObject(const CollectorContext& context, Ref object);

}  // namespace lifeline
