#pragma once

// Shared by the C API's source files: the conversions between C and C++ types, and the translation
// of exceptions into statuses.

#include <list>
#include <type_traits>

// The library exports each inline function, for callers that cannot include a C header.
#define LIFELINE_INLINE [[gnu::used, gnu::visibility("default")]] inline

#include "lifeline/heap.h"
#include "lifeline/lifeline.h"
#include "runtime/os/mutex.h"

namespace lifeline::c {

class CallbackListener final : public Listener {
 public:
  CallbackListener(lifeline_listener_callback* callback, void* context)
      : callback_(callback), context_(context) {}
  void OnCollection(const CollectionRecord& record) override;

 private:
  lifeline_listener_callback* callback_;
  void* context_;
};

// Records the current exception for lifeline_last_status and lifeline_last_message, and returns its
// status. Call it only inside a catch block.
lifeline_status RecordFailure() noexcept;

// Calls `body`. If `body` returns void, returns a status. Otherwise returns the result of `body`,
// or null if it throws.
template <typename Body>
auto CatchExceptions(Body&& body) noexcept {
  using Result = decltype(body());
  try {
    if constexpr (std::is_void_v<Result>) {
      body();
      return LIFELINE_OK;
    } else {
      return body();
    }
  } catch (...) {
    [[maybe_unused]] const lifeline_status status = RecordFailure();
    if constexpr (std::is_void_v<Result>) {
      return status;
    } else {
      return Result{};
    }
  }
}

// A Mutator's MutatorState is at offset 0, and lifeline_mutator has the same layout.
inline Mutator<>& GetMutator(lifeline_mutator* mutator) {
  return *reinterpret_cast<Mutator<>*>(mutator);
}
inline lifeline_ref ToC(Ref ref) { return static_cast<lifeline_ref>(ref); }
inline lifeline_ref ToC(Unrooted&& value) { return ToC(std::move(value).raw()); }
// C code has its own fast paths, so a debug build cannot tell whether its references are stale.
inline Ref FromC(lifeline_ref ref) { return detail::MarkRefValid(Ref{ref}); }
inline Class FromC(lifeline_class type) { return {type.word, type.bytes}; }
inline ArrayClass FromC(lifeline_array_class type) {
  return {type.word, type.element_bytes, type.primitive != 0};
}

}  // namespace lifeline::c

struct lifeline_heap {
  explicit lifeline_heap(const lifeline::Options& options) : heap(options) {}

  lifeline::os::Mutex listeners_mutex;
  // Declared before `heap`, so that the listeners outlive it.
  std::list<lifeline::c::CallbackListener> listeners GUARDED_BY(listeners_mutex);
  lifeline::Heap heap;
};
