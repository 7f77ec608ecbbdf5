

#include "runtime/heap/core/collection_waiter.h"

#include "lifeline/statistics.h"
#include "runtime/os/clock.h"

namespace lifeline {
namespace {

class ScopedIncrement {
 public:
  explicit ScopedIncrement(std::atomic<uint32_t>& count) : count_(count) { ++count_; }
  ScopedIncrement(const ScopedIncrement&) = delete;
  ScopedIncrement& operator=(const ScopedIncrement&) = delete;
  ~ScopedIncrement() { --count_; }

 private:
  std::atomic<uint32_t>& count_;
};

}  // namespace

void CollectionWaiter::RunWait(Thread& thread, Cause cause, const std::function<void()>& wait) {
  const auto timed_wait = [&] {
    const uint64_t start_ns = os::GetMonotonicNs();
    {
      const ScopedIncrement waiting(waiting_thread_count_);
      wait();
    }
    const uint64_t duration_ns = os::GetMonotonicNs() - start_ns;
    counters_.Add(&Statistics::collection_wait_ns, duration_ns);
    listeners_.Notify([&](Listener& listener) { listener.OnWait(cause, start_ns, duration_ns); });
  };
  // It is passed by reference, so that waiting for memory allocates none.
  host_.RunBlocked(&thread, std::cref(timed_wait));
}

void CollectionWaiter::RunWait(Cause cause, const std::function<void()>& wait) {
  if (Thread* thread = host_.FindCurrentThread()) return RunWait(*thread, cause, wait);
  host_.RunBlocked(nullptr, wait);
}

}  // namespace lifeline
