#pragma once

// Queries of the state of pages, and fallbacks for system calls that the kernel refuses. All these
// functions are async-signal-safe.

#include "runtime/os/mapping.h"

namespace lifeline::os {

// Returns whether every byte is zero. `bytes` must not be empty.
bool IsZero(Bytes bytes);
// Returns whether mlock or mlockall has locked `page`.
bool IsLocked(std::byte* page);
// Also returns false if the kernel refuses the query.
bool IsAnyResident(Bytes pages);
// Returns whether touching `page` would raise SIGBUS, because its range is registered with a
// userfaultfd and it has no contents.
bool IsMissing(std::byte* page);

// Maps zeroed memory that is never backed by huge pages, or returns null. `flags` are added to
// mmap's.
std::byte* MapZeros(std::byte* address, size_t bytes, int flags);
// Transfers the contents of `from` to `to`, which must contain zeros, by Remap or else by copying.
// Afterwards `from` reads as zeros. Returns whether its pages have also been released.
bool TransferPages(Bytes from, std::byte* to);
// Atomically replaces `pages` with a copy of `from`, without a userfaultfd. This splits their VMA.
// Returns false on failure.
bool ReplacePages(Bytes pages, const std::byte* from);
// Sets whether a child process inherits `pages`. One that does not crashes when it touches them.
void SetInherited(Bytes pages, bool inherited);

}  // namespace lifeline::os
