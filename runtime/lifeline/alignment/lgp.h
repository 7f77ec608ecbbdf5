#pragma once

#include <cstddef>
#include <cstdint>

#include "lifeline/options.h"
#include "runtime/heap/thread/thread.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// LGP, the lifetime-based graph partition, finds the frequently written reference fields, whose
// edges the partition cuts. Each sampled store inserts its field into the first layer of Bloom
// filters that does not contain it. A field in the last layer is mutable.
//
// A field's key is its holder's identity hash and its offset, so its count survives when the holder
// moves. A false positive or a lost update causes extra copying, and never affects correctness.
class Lgp {
 public:
  // The first filter has `first_layer_bytes`, a power of two, and each other one a quarter of that.
  Lgp(const Options& options, uint32_t first_layer_bytes);

  // Records that `thread` has just stored to the field at `offset` in `object`.
  void Sample(Thread& thread, std::byte* object, uint32_t offset);
  // Returns the number of stores until the next sample. Its mean is the sampling period, and it is
  // random so that sampling does not alias with a loop.
  int32_t DrawSamplingPeriod(Thread& thread) const;

  // Returns the key of the fields of `object`, or 0 if it has no identity hash and so no samples.
  static uint32_t GetKey(std::byte* object);
  bool IsMutable(uint32_t key, uint32_t offset) const;

  // Clears the filters and releases their memory to the kernel.
  void Release();

 private:
  struct Probe {
    uint64_t* word;
    uint64_t bits;
  };
  Probe ComputeProbe(uint32_t layer, uint32_t key, uint32_t offset) const;

  const uint32_t layer_count_;
  const uint32_t period_;
  const uint32_t first_layer_words_;
  os::LazyArray<uint64_t> words_;
};

}  // namespace lifeline
