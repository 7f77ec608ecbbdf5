// The C API's locks, weak references and finalizers.

#include <string>

#include "lifeline/finalizers.h"
#include "lifeline/locks.h"
#include "lifeline/references.h"
#include "runtime/c/bridge.h"

struct lifeline_weak : lifeline::WeakGlobal {
  using WeakGlobal::WeakGlobal;
};
struct lifeline_queue : lifeline::ReferenceQueue {};
struct lifeline_references : lifeline::References {
  using References::References;
};
struct lifeline_daemon : lifeline::FinalizerDaemon {
  using FinalizerDaemon::FinalizerDaemon;
};

namespace lifeline::c {
namespace {

static_assert(LIFELINE_SOFT == static_cast<int>(Strength::kSoft));
static_assert(LIFELINE_PHANTOM == static_cast<int>(Strength::kPhantom));

std::chrono::nanoseconds TimeoutFromC(int64_t nanoseconds) {
  return nanoseconds < 0 ? std::chrono::nanoseconds::max() : std::chrono::nanoseconds(nanoseconds);
}

template <typename Body>
auto CallWithHandle(lifeline_mutator* mutator, lifeline_ref object, Body body) {
  return CatchExceptions([&] {
    HandleScope scope(GetMutator(mutator));
    return body(GetMutator(mutator), scope.Hold(FromC(object)));
  });
}

}  // namespace

extern "C" {

uint32_t lifeline_identity_hash(lifeline_mutator* mutator, lifeline_ref object) {
  return CallWithHandle(mutator, object, IdentityHash);
}

lifeline_status lifeline_monitor_enter(lifeline_mutator* mutator, lifeline_ref object) {
  return CallWithHandle(mutator, object, MonitorEnter);
}

lifeline_status lifeline_monitor_exit(lifeline_mutator* mutator, lifeline_ref object) {
  return CallWithHandle(mutator, object, MonitorExit);
}

lifeline_status lifeline_monitor_wait(lifeline_mutator* mutator, lifeline_ref object,
                                      int64_t timeout_ns, int* notified) {
  return CallWithHandle(mutator, object, [&](MutatorBase& self, Handle handle) {
    const bool was_notified = MonitorWait(self, handle, TimeoutFromC(timeout_ns));
    if (notified != nullptr) *notified = was_notified ? 1 : 0;
  });
}

lifeline_status lifeline_monitor_notify(lifeline_mutator* mutator, lifeline_ref object) {
  return CallWithHandle(mutator, object, MonitorNotify);
}

lifeline_status lifeline_monitor_notify_all(lifeline_mutator* mutator, lifeline_ref object) {
  return CallWithHandle(mutator, object, MonitorNotifyAll);
}

lifeline_weak* lifeline_weak_create(lifeline_mutator* mutator, lifeline_ref object) {
  return CatchExceptions([&] { return new lifeline_weak(GetMutator(mutator), FromC(object)); });
}

lifeline_ref lifeline_weak_get(lifeline_mutator* mutator, const lifeline_weak* weak) {
  return CatchExceptions([&] { return ToC(weak->Get(GetMutator(mutator))); });
}

void lifeline_weak_destroy(lifeline_weak* weak) { delete weak; }

lifeline_queue* lifeline_queue_create() {
  return CatchExceptions([] { return new lifeline_queue; });
}

lifeline_ref lifeline_queue_take(lifeline_mutator* mutator, lifeline_queue* queue,
                                 int64_t timeout_ns) {
  return CatchExceptions(
      [&] { return ToC(queue->Take(GetMutator(mutator), TimeoutFromC(timeout_ns))); });
}

void lifeline_queue_destroy(lifeline_queue* queue) { delete queue; }

lifeline_references* lifeline_references_create(lifeline_heap* heap, lifeline_class* type) {
  return CatchExceptions([&] {
    auto* const references = new lifeline_references(heap->heap);
    *type = {references->type().word, references->type().bytes};
    return references;
  });
}

void lifeline_references_destroy(lifeline_references* references) { delete references; }

lifeline_ref lifeline_reference_new(lifeline_mutator* mutator,
                                    const lifeline_references* references,
                                    lifeline_strength strength, lifeline_ref referent,
                                    lifeline_queue* queue, const lifeline_class* subclass) {
  return CatchExceptions([&] {
    if (static_cast<unsigned>(strength) > LIFELINE_PHANTOM) {
      throw UsageError(
          "strength " + std::to_string(strength) +
          " is not a lifeline_strength; use LIFELINE_SOFT, LIFELINE_WEAK or LIFELINE_PHANTOM");
    }
    return ToC(references->New(GetMutator(mutator), static_cast<Strength>(strength),
                               FromC(referent), queue,
                               subclass == nullptr ? references->type() : FromC(*subclass)));
  });
}

lifeline_ref lifeline_reference_get(lifeline_mutator* mutator,
                                    const lifeline_references* references, lifeline_ref reference) {
  return CatchExceptions(
      [&] { return ToC(references->Get(GetMutator(mutator), FromC(reference))); });
}

lifeline_status lifeline_reference_clear(lifeline_mutator* mutator,
                                         const lifeline_references* references,
                                         lifeline_ref reference) {
  return CatchExceptions([&] { references->Clear(GetMutator(mutator), FromC(reference)); });
}

lifeline_daemon* lifeline_daemon_create(lifeline_heap* heap) {
  return CatchExceptions([&] { return new lifeline_daemon(heap->heap); });
}

void lifeline_daemon_destroy(lifeline_daemon* daemon) { delete daemon; }

lifeline_status lifeline_register_finalizer(lifeline_mutator* mutator, lifeline_daemon* daemon,
                                            lifeline_ref object,
                                            lifeline_finalizer_callback* finalizer, void* context) {
  return CatchExceptions([&] {
    daemon->RegisterFinalizer(
        GetMutator(mutator), FromC(object), [=](Mutator<>& self, Handle finalizable) {
          finalizer(reinterpret_cast<lifeline_mutator*>(&self), ToC(finalizable.raw()), context);
        });
  });
}

lifeline_status lifeline_register_cleaner(lifeline_mutator* mutator, lifeline_daemon* daemon,
                                          lifeline_ref object, lifeline_cleaner_callback* cleaner,
                                          void* context) {
  return CatchExceptions([&] {
    daemon->RegisterCleaner(GetMutator(mutator), FromC(object), [=] { cleaner(context); });
  });
}

lifeline_status lifeline_run_finalization(lifeline_mutator* mutator, lifeline_daemon* daemon) {
  return CatchExceptions([&] { daemon->RunFinalization(GetMutator(mutator)); });
}

}  // extern "C"
}  // namespace lifeline::c
