#include "tests/stress/hooks.h"

#include <algorithm>
#include <ctime>
#include <thread>
#include <utility>

#include "runtime/os/clock.h"
#include "runtime/os/sync_point.h"

namespace lifeline::stress {
namespace {

std::atomic<uint64_t> delay_seed;
std::atomic<Breakpoint*> breakpoint;

uint64_t MixBits(uint64_t value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
  return value ^ value >> 29;
}

// This function is async-signal-safe. Its load is relaxed, so that it adds no ordering that could
// hide a race.
void MaybeDelay(std::string_view name) {
  // Some sync points are hit once for each object, and sleeping at every hit would look like a
  // hang.
  thread_local const char* previous_name = nullptr;
  thread_local int repeat_count = 0;
  repeat_count = std::exchange(previous_name, name.data()) == name.data() ? repeat_count + 1 : 0;
  if (repeat_count > 32) return;
  const uint64_t seed = delay_seed.load(std::memory_order_relaxed);
  const bool is_selected = MixBits(std::hash<std::string_view>()(name) + seed) % 8 == 0;
  const uint64_t random_bits = MixBits(os::GetMonotonicNs());
  // Threads hit these sync points very often, so they sleep there less.
  const bool is_frequent = name.ends_with("native") || name == "page claimed";
  if (random_bits % (is_selected ? 2 : 32) != 0 || (is_frequent && (random_bits >> 8) % 8 != 0))
    return;
  const timespec delay{0,
                       static_cast<long>((random_bits >> 32) % (is_selected ? 300'000 : 30'000))};
  nanosleep(&delay, nullptr);
}

}  // namespace

ScopedRandomDelays::ScopedRandomDelays(uint64_t seed) {
  delay_seed = seed;
  os::sync_point_hook = MaybeDelay;
}

ScopedRandomDelays::~ScopedRandomDelays() { os::sync_point_hook = nullptr; }

Breakpoint::Breakpoint(std::vector<Phase> phases, std::function<void()> action)
    : phases_(std::move(phases)), action_(std::move(action)) {
  breakpoint = this;
  os::sync_point_hook = [](std::string_view name) {
    // Only the names of phases start with a capital. Other sync points may be hit by threads that
    // outlive the breakpoint, and must not dereference it.
    if (name[0] > 'Z') return;
    Breakpoint& self = *breakpoint;
    if (std::ranges::none_of(self.phases_, [&](Phase phase) { return NameOf(phase) == name; }))
      return;
    ++self.hit_count_;
    std::thread(self.action_).join();
  };
}

Breakpoint::~Breakpoint() { os::sync_point_hook = nullptr; }

}  // namespace lifeline::stress
