#pragma once

// The state that the inline allocation and barrier paths access. A compiler that emits those paths
// needs only this file.

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "lifeline/ref.h"

namespace lifeline {

// The allocation and barrier code that a collector requires of its mutators.
enum class Barrier : uint8_t {
  // A reference store dirties a card.
  kCard,
  // As kCard, and a reference store also counts down to LGP's next sample.
  kSampling,
  // As kCard, and a reference load tests the gray bit of the object that it loads from.
  kBaker,
  // As kCard, and a small object is allocated from the run for its size class.
  kRuns,
  // As kCard, except that a store into an object with kNewBit dirties no card. Code that was
  // compiled for kCard is also correct, but slower.
  kOldCard,
  // The barrier is selected at run time, at the cost of a branch.
  kAny,
};

inline constexpr uint32_t kCardShift = 10;
// A card table entry. It is not a character type, so compilers know that a store to a card aliases
// no other data.
enum class Card : uint8_t { kClean = 0, kDirty = 0x70 };

// The bits of the lock word that belong to the collector.
inline constexpr uint32_t kGrayBit = 1U << 28;
inline constexpr uint32_t kNewBit = 1U << 29;

inline constexpr uint32_t kLargestRunObject = 128;

// A thread-local allocation buffer: zeroed memory from `top` to `end`, which are offsets in the
// heap reservation.
struct Tlab {
  uint32_t top = 0;
  uint32_t end = 0;
};

struct MutatorState {
  std::byte* base = nullptr;  // An object is at base + its Ref.
  Card* cards = nullptr;      // Indexed by offset >> kCardShift.
  Tlab tlab;
  // If it is not zero, a safepoint poll must call Mutator::PollSlow.
  std::atomic<uint32_t> status = 0;
  int32_t stores_to_sample = 0;
  Ref* handles_top = nullptr;
  Ref* handles_end = nullptr;
  Tlab runs[kLargestRunObject / 8];  // With Barrier::kRuns, for sizes 8, 16 and so on.
  Barrier barrier = Barrier::kCard;
  // With Barrier::kOldCard, this is a new object's initial lock word, and the mask with which a
  // store tests the lock word of the object that it writes. It is kNewBit while the thread
  // allocates in holes and no marking is in progress, and otherwise 0. Objects in holes share cards
  // with old objects, so dirtying those cards would make the collector scan the old objects too.
  uint32_t new_bit = 0;
  uint32_t open_scopes = 0;  // Only HandleScope uses it.
};

// LoadOnce and StoreOnce make exactly one access, which the compiler does not tear, repeat or
// reorder with another such access. They are for words that the collector reads while mutators
// write them. A relaxed atomic would also be correct, but makes GCC reload unrelated values.
template <typename T>
inline T LoadOnce(const T* address) {
  return *static_cast<const volatile T*>(address);
}
template <typename T>
inline void StoreOnce(T* address, T value) {
  *static_cast<volatile T*>(address) = value;
}

// Orders an object's header before any store that publishes it to the marker or another thread.
inline void PublicationFence() {
#if defined(__aarch64__)
  asm volatile("dmb ishst");
#elif !defined(__x86_64__)
  std::atomic_thread_fence(std::memory_order_release);
#endif
}

}  // namespace lifeline
