#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "lifeline/ref.h"
#include "runtime/heap/base/extent.h"
#include "runtime/heap/core/collector_context.h"
#include "runtime/heap/marking/marker.h"
#include "runtime/heap/space/heap_spaces.h"

namespace lifeline {

// Marks the heap while mutators run, by incremental update. The only barrier is the card mark: a
// reference that is stored during marking is found by scanning the dirty cards again, first in
// concurrent preclean passes and at last in the remark pause.
class ConcurrentMarker {
 public:
  // `max_preclean_count` bounds the concurrent passes that follow the first one.
  ConcurrentMarker(const CollectorContext& context, int max_preclean_count);

  // Marks concurrently, up to the remark pause. Unless `is_full`, mark bits are sticky: an object
  // that is marked already counts as live, and is scanned only if it is on a dirty card.
  void MarkConcurrently(bool is_full);
  // The same for a caller that runs no remark pause. It marks nearly all live objects.
  void MarkApproximately(bool is_full);

  // In the remark pause. Afterwards marked objects refer only to marked ones, and cards are clean.
  void FinishMarking() { TryFinishMarking(UINT64_MAX); }
  // The same, but it returns false once it has scanned more than `max_bytes`: a mutator can hide a
  // large unmarked graph from the concurrent passes. Then end the pause, call RunConcurrentPasses,
  // and try again.
  bool TryFinishMarking(uint64_t max_bytes);
  void RunConcurrentPasses();

  // Call it after the remark pause, and before anything is swept.
  void ProcessReferences();
  void Trim();

  // True from before the first handshake until the remark pause. Mutators read it.
  bool is_marking() const { return is_marking_; }
  // The bytes that the last concurrent pass scanned.
  uint64_t last_pass_bytes() const { return last_pass_bytes_; }
  // The roots at the remark pause.
  std::span<const Ref> roots() const { return roots_; }
  // After the remark pause of a young collection: returns the ranges that have been allocated in or
  // stored to since the previous collection, in ascending order.
  std::vector<Extent> FindWrittenExtents() const;

 private:
  void PopulateMarkBitmap();
  // Returns the cards that this call has aged.
  std::span<const Extent> AgeCards();
  void CopyRootsByHandshake();
  // Both trace from `cards` and `roots_`, and return the bytes that they have scanned.
  uint64_t Trace(std::span<const Extent> cards, Marker::Budget budget);
  uint64_t TraceWithIdleCores(std::span<const Extent> cards);
  uint32_t CountHelperCores() const;

  const CollectorContext context_;
  HeapSpaces& spaces_;
  const int max_preclean_count_;
  Marker marker_;
  std::atomic<bool> is_marking_ = false;
  uint64_t last_pass_bytes_ = 0;
  // The mark bitmap has been made resident for the used pages below this offset.
  Offset populated_end_ = 0;
  std::vector<Ref> roots_;
  std::vector<Extent> aged_cards_;
};

}  // namespace lifeline
