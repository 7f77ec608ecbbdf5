#pragma once

// The binding of LifeLine's own C++ and C APIs, which is the default LIFELINE_BINDING_HEADER.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "lifeline/ref.h"
#include "runtime/heap/base/heap_reservation.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/object/class_table.h"
#include "runtime/heap/object/native_object_inspector.h"
#include "runtime/heap/object/native_object_model.h"
#include "runtime/os/daemon_thread.h"
#include "runtime/os/mapping.h"

namespace lifeline {

class GlobalRoots;
class ThreadList;
class WeakTable;

// The out-of-line part of the native binding. HostContract in binding.h says what each function
// must do, and roots/native_host.cc defines them.
class NativeHost {
 public:
  explicit NativeHost(const HostEnvironment& environment);
  ~NativeHost();

  void RunInPause(const std::function<void()>& body);
  bool IsInPause() const;
  void ForEachSuspendedThread(const ThreadVisitor& visit);
  void RunHandshake(const ThreadVisitor& action);
  uint32_t CountRunningThreads();
  Thread* FindCurrentThread() const;
  static void RunBlocked(Thread* thread, const std::function<void()>& body);
  static void PollSafepoint(Thread& thread);
  // Mutators bump MutatorState::tlab itself, so there is no second copy to reset.
  static void OnTlabRetired(Thread& /*thread*/) {}

  static void CopyThreadRoots(Thread& thread, std::vector<Ref>& roots);
  void CopyGlobalRoots(std::vector<Ref>& roots);
  void VisitRoots(RootAccess access, const RootVisitor& visit);

  void PrecleanReferences(WeakProcessingVisitor& visitor);
  void ProcessReferencesInPause(WeakProcessingVisitor& visitor);
  void ProcessReferencesConcurrently(WeakProcessingVisitor& visitor);
  void UpdateWeakRootsInPause(const ForwardingFunction& forward);
  void UpdateWeakRootsConcurrently(const ForwardingFunction& forward);
  void RunClearingSoftReferences(Thread& thread, const std::function<void()>& body);

  void TrimInPause();
  NativeObjectInspector CreateInspector() const { return {*classes_, base_}; }

  // These are not part of the contract. Only code of the native binding may call them.
  ClassTable& classes() const { return *classes_; }
  ThreadList& threads() const { return *threads_; }
  GlobalRoots& globals() const { return *globals_; }
  WeakTable& weak_table() const { return *weak_table_; }

 private:
  const std::byte* const base_;
  const std::unique_ptr<ClassTable> classes_;
  const std::unique_ptr<ThreadList> threads_;
  const std::unique_ptr<GlobalRoots> globals_;
  const std::unique_ptr<WeakTable> weak_table_;
};

// Maps the heap wherever the kernel chooses. The alignment lets mremap move whole page tables.
class NativeHeapMapping {
 public:
  explicit NativeHeapMapping(const AddressLayout& layout)
      : mapping_(layout.large.end, "the heap", os::GetPageTableSpan()) {}

  std::byte* base() const { return mapping_.data(); }

 private:
  os::Mapping mapping_;
};

struct Binding {
  using ObjectModel = NativeObjectModel;
  using Host = NativeHost;
  using HeapMapping = NativeHeapMapping;
  using CollectorThread = os::DaemonThread;
};

}  // namespace lifeline
