#pragma once

// The types that the collectors and a binding exchange. binding.h states the contract.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "lifeline/fast_path.h"
#include "lifeline/ref.h"
#include "runtime/heap/base/counters.h"
#include "runtime/heap/base/heap_reservation.h"

namespace lifeline {

class Thread;

using ThreadVisitor = std::function<void(Thread&)>;
// Receives a run of root slots, some of which may be null.
using RootVisitor = std::function<void(std::span<Ref>)>;
// Returns the address that a non-null object has after the relocation in progress.
using ForwardingFunction = std::function<Ref(Ref)>;

enum class RootAccess : uint8_t {
  kRead,    // The visitor only reads the slots.
  kUpdate,  // It stores new addresses, so each slot must be presented exactly once.
};

// Gives reference processing access to the results of a trace that has reached every strongly
// reachable object.
class WeakProcessingVisitor {
 public:
  // Returns the address that `object` has after this collection, or null if it was not reached.
  virtual Ref FindSurvivor(Ref object) = 0;
  // Marks or copies `object`, and returns the address that it has after this collection.
  virtual Ref KeepAlive(Ref object) = 0;
  // Traces from the objects that have been passed to KeepAlive.
  virtual void Drain() = 0;

 protected:
  ~WeakProcessingVisitor() = default;
};

// The parts of a heap that its Host may use. They outlive the Host.
struct HostEnvironment {
  const HeapReservation& reservation;
  Card* cards;
  Counters& counters;
  // Makes the collector take back the allocation buffers of a thread that is about to detach.
  ThreadVisitor retire_buffers;
  // The slow path of Barrier::kBaker. It returns the up-to-date address of a loaded reference.
  std::function<Ref(Thread&, Ref)> read_barrier;
};

// Loads the 32-bit word at `address` + `offset`, which a mutator may be storing to.
inline uint32_t LoadWord(const std::byte* address, uint32_t offset) {
  return LoadOnce(reinterpret_cast<const uint32_t*>(address + offset));
}

}  // namespace lifeline
