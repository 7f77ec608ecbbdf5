#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "lifeline/class_layout.h"
#include "lifeline/fast_path.h"
#include "runtime/heap/object/binding.h"
#include "runtime/heap/object/binding_types.h"
#include "runtime/heap/space/size_class_free_list.h"
#include "runtime/heap/space/tlab_allocator.h"
#include "runtime/heap/thread/allocation_sampler.h"

namespace lifeline {

// What the collectors know of one mutator thread under any binding: its allocation buffers and the
// state of its barriers. Only that thread uses it, except in a pause or a handshake.
class Thread {
 public:
  // Points `state` at the heap. Threads with equal `seed` draw equal random numbers.
  Thread(const HostEnvironment& environment, MutatorState& state, uint32_t seed)
      : state_(state), tlab_allocator_(state.tlab), random_(seed * 0x9e3779b9 | 1) {
    state.base = environment.reservation.base();
    state.cards = environment.cards;
    state.stores_to_sample = 1;
  }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  // Abandons the unused parts of the thread's TLAB, overflow buffer and holes.
  void RetireTlab() {
    Host::OnTlabRetired(*this);
    tlab_allocator_.RetireBuffers();
  }

  // Marsaglia's xorshift generator.
  uint32_t NextRandom() {
    random_ ^= random_ << 13;
    random_ ^= random_ >> 17;
    random_ ^= random_ << 5;
    return random_;
  }

  MutatorState& state() const { return state_; }
  AllocationSampler& sampler() { return sampler_; }
  TlabAllocator& tlab_allocator() { return tlab_allocator_; }
  // With Barrier::kRuns: the slots that refill MutatorState::runs[size_class].
  SizeClassFreeList& free_list(size_t size_class) { return free_lists_[size_class]; }

 private:
  MutatorState& state_;
  TlabAllocator tlab_allocator_;
  std::array<SizeClassFreeList, kLargestRunObject / kObjectAlignment> free_lists_;
  uint32_t random_;
  AllocationSampler sampler_{random_};
};

}  // namespace lifeline
