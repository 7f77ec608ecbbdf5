

#include "runtime/heap/thread/ref_checks.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <unordered_set>

#include "lifeline/ref.h"

namespace lifeline {
namespace {

std::atomic<bool> are_ref_checks_enabled = false;

// For each heap in which this thread is running, the references that it may use. It is a pointer,
// because a thread_local Mutator may detach after a thread_local map has been destroyed.
using ValidRefs = std::map<const AttachedThread*, std::unordered_set<Ref>>;
thread_local ValidRefs* valid_refs = nullptr;

}  // namespace

bool detail::EnableRefChecks() noexcept { return are_ref_checks_enabled = true; }

void RememberRoots(const AttachedThread& thread) {
  if (!are_ref_checks_enabled) return;
  if (valid_refs == nullptr) valid_refs = new ValidRefs;
  (*valid_refs)[&thread].insert(thread.roots().begin(), thread.roots().end());
}

void ForgetRawRefs(const AttachedThread& thread) {
  if (!are_ref_checks_enabled || valid_refs == nullptr) return;
  valid_refs->erase(&thread);
  if (!valid_refs->empty()) return;
  delete valid_refs;
  valid_refs = nullptr;
}

void detail::RecordValidRef(Ref ref) {
  if (valid_refs == nullptr) return;
  for (auto& [thread, refs] : *valid_refs) refs.insert(ref);
}

void detail::AbortIfStaleRef(Ref ref) {
  if (valid_refs == nullptr || ref == Ref::kNull) return;
  for (const auto& [thread, refs] : *valid_refs) {
    if (refs.contains(ref)) return;
  }
  std::fprintf(stderr,
               "lifeline: the raw reference %u is stale: it was kept across a safepoint; hold the "
               "object in a Handle or a Global\n",
               static_cast<unsigned>(ref));
  std::abort();
}

}  // namespace lifeline
