#pragma once

// Two uses of os::sync_point_hook. There is one hook, so only one of these objects may exist at a
// time.

#include <cstdint>
#include <functional>
#include <vector>

#include "lifeline/listener.h"

namespace lifeline::stress {

// During its lifetime, a thread may sleep at any sync point. `seed` selects a few sync points that
// sleep more often and for longer, which widens their race windows far more than uniform noise
// would.
class ScopedRandomDelays {
 public:
  explicit ScopedRandomDelays(uint64_t seed);
  ScopedRandomDelays(const ScopedRandomDelays&) = delete;
  ScopedRandomDelays& operator=(const ScopedRandomDelays&) = delete;
  ~ScopedRandomDelays();
};

// During its lifetime, a collection that is about to start one of `phases` blocks until `action`
// has run on another thread. The breakpoint must outlive those collections.
class Breakpoint {
 public:
  Breakpoint(std::vector<Phase> phases, std::function<void()> action);
  Breakpoint(const Breakpoint&) = delete;
  Breakpoint& operator=(const Breakpoint&) = delete;
  ~Breakpoint();

  int hit_count() const { return hit_count_; }

 private:
  const std::vector<Phase> phases_;
  const std::function<void()> action_;
  int hit_count_ = 0;
};

}  // namespace lifeline::stress
