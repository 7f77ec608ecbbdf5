#include "tests/runtime/binding/mock_binding.h"

#include <sys/mman.h>

#include <thread>
#include <utility>

#include "lifeline/error.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/pages.h"

namespace lifeline::mock {

Host::Host(const HostEnvironment& environment)
    : thread_(std::make_unique<Thread>(environment, state_, 1)) {
  tlab = {};
  running_mutex_.lock();
}

Host::~Host() { running_mutex_.unlock(); }

void Host::RunAtSafepoint(const std::function<void()>& body) {
  ++request_count_;
  const std::lock_guard lock(running_mutex_);
  --request_count_;
  body();
}

void Host::RunInPause(const std::function<void()>& body) {
  RunAtSafepoint([&] {
    is_in_pause_ = true;
    std::thread(body).join();
    is_in_pause_ = false;
  });
}

void Host::ForEachSuspendedThread(const ThreadVisitor& visit) { visit(*thread_); }

void Host::RunHandshake(const ThreadVisitor& action) {
  RunAtSafepoint([&] { action(*thread_); });
}

Thread* Host::FindCurrentThread() const {
  return pthread_equal(mutator_id_, pthread_self()) != 0 ? thread_.get() : nullptr;
}

void Host::RunBlocked(Thread* /*thread*/, const std::function<void()>& body) {
  running_mutex_.unlock();
  body();
  running_mutex_.lock();
}

void Host::PollSafepoint(Thread& thread) {
  if (request_count_ == 0) return;
  RunBlocked(&thread, [this] {
    while (request_count_ != 0) std::this_thread::yield();
  });
}

void Host::ProcessReferencesInPause(WeakProcessingVisitor& visitor) {
  for (const Offset holder : std::exchange(reference_state.discovered, {})) {
    uint32_t& referent = GetWord(Ref{holder}, kSlotsOffset);
    referent = ToOffset(visitor.FindSurvivor(Ref{referent}));
  }
  weak_root = visitor.FindSurvivor(weak_root);
}

void Host::UpdateWeakRootsInPause(const ForwardingFunction& forward) {
  if (weak_root != Ref::kNull) weak_root = forward(weak_root);
}

void Host::RunClearingSoftReferences(Thread& /*thread*/, const std::function<void()>& body) {
  reference_state.clears_soft_references = true;
  body();
  reference_state.clears_soft_references = false;
}

HeapMapping::HeapMapping(const AddressLayout& layout)
    : bytes_(reinterpret_cast<std::byte*>(uintptr_t{layout.moving.begin}),
             layout.large.end - layout.moving.begin) {
  if (os::MapZeros(bytes_.data(), bytes_.size(), MAP_FIXED_NOREPLACE) != bytes_.data()) {
    throw Error("cannot map the heap below 4 GiB; link the test as a position-independent program");
  }
}

HeapMapping::~HeapMapping() { munmap(bytes_.data(), bytes_.size()); }

}  // namespace lifeline::mock
