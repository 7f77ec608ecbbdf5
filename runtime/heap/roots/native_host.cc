

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "lifeline/fast_path.h"
#include "lifeline/ref.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/object/class_table.h"
#include "runtime/heap/object/native_binding.h"
#include "runtime/heap/roots/global_roots.h"
#include "runtime/heap/roots/soft_references.h"
#include "runtime/heap/roots/weak_table.h"
#include "runtime/heap/thread/attached_thread.h"
#include "runtime/heap/thread/attachments.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/heap/thread/thread_list.h"
#include "runtime/os/check.h"
#include "runtime/os/mapping.h"

namespace lifeline {
namespace {

// Every Thread of the native binding is an AttachedThread.
AttachedThread& AsAttached(Thread& thread) { return static_cast<AttachedThread&>(thread); }

}  // namespace

NativeHost::NativeHost(const HostEnvironment& environment)
    : base_(environment.reservation.base()),
      classes_(std::make_unique<ClassTable>(environment.reservation)),
      threads_(std::make_unique<ThreadList>(environment)),
      globals_(std::make_unique<GlobalRoots>()),
      weak_table_(
          std::make_unique<WeakTable>(*globals_, environment.counters, environment.read_barrier)) {}

NativeHost::~NativeHost() = default;

void NativeHost::RunInPause(const std::function<void()>& body) {
  const ThreadList::ScopedSuspendAll pause(*threads_);
  body();
}

bool NativeHost::IsInPause() const { return threads_->AreAllSuspended(); }

void NativeHost::ForEachSuspendedThread(const ThreadVisitor& visit) {
  for (AttachedThread& thread : threads_->suspended_threads()) visit(thread);
}

void NativeHost::RunHandshake(const ThreadVisitor& action) { threads_->RunHandshake(action); }

uint32_t NativeHost::CountRunningThreads() { return threads_->CountRunningThreads(); }

Thread* NativeHost::FindCurrentThread() const { return FindRunningThread(*threads_); }

void NativeHost::RunBlocked(Thread* thread, const std::function<void()>& body) {
  const ScopedBlocking blocking =
      thread != nullptr ? ScopedBlocking(AsAttached(*thread)) : ScopedBlocking();
  body();
}

void NativeHost::PollSafepoint(Thread& thread) { AsAttached(thread).PollSafepoint(); }

void NativeHost::CopyThreadRoots(Thread& thread, std::vector<Ref>& roots) {
  const std::span<Ref> handles = AsAttached(thread).roots();
  roots.insert(roots.end(), handles.begin(), handles.end());
}

void NativeHost::CopyGlobalRoots(std::vector<Ref>& roots) {
  globals_->VisitSlots([&](std::span<Ref> slots) {
    for (const Ref& slot : slots) roots.push_back(LoadOnce(&slot));
  });
}

void NativeHost::VisitRoots(RootAccess /*access*/, const RootVisitor& visit) {
  for (const AttachedThread& thread : threads_->suspended_threads()) visit(thread.roots());
  globals_->VisitSlots(visit);
}

void NativeHost::PrecleanReferences(WeakProcessingVisitor& visitor) {
  weak_table_->PrecleanEntries(visitor);
}

// The pause only closes the weak table to mutators. The work is done concurrently.
void NativeHost::ProcessReferencesInPause(WeakProcessingVisitor& /*visitor*/) {
  DCHECK(IsInPause());
  weak_table_->BlockAccess();
}

void NativeHost::ProcessReferencesConcurrently(WeakProcessingVisitor& visitor) {
  weak_table_->ProcessEntries(visitor);
}

void NativeHost::UpdateWeakRootsInPause(const ForwardingFunction& /*forward*/) {
  DCHECK(IsInPause());
  weak_table_->BlockAccess();
}

void NativeHost::UpdateWeakRootsConcurrently(const ForwardingFunction& forward) {
  weak_table_->ForwardEntries(forward);
}

void NativeHost::RunClearingSoftReferences(Thread& thread, const std::function<void()>& body) {
  const ScopedWeakSoftReferences weakened(*weak_table_, AsAttached(thread));
  body();
}

void NativeHost::TrimInPause() {
  for (const AttachedThread& thread : threads_->suspended_threads()) {
    const MutatorState& state = thread.state();
    os::DiscardPages({reinterpret_cast<std::byte*>(state.handles_top),
                      reinterpret_cast<std::byte*>(state.handles_end)});
  }
}

}  // namespace lifeline
