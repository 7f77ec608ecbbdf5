#pragma once

#include <string_view>
#include <vector>

#include "lifeline/listener.h"
#include "runtime/heap/accounting/mark_bitmap.h"
#include "runtime/heap/space/page_pool.h"
#include "runtime/os/mutex.h"

namespace lifeline {

// Holds large primitive arrays and strings, each on its own run of pages. They never move and
// contain no references.
class LargeObjectSpace {
 public:
  // `kind` is the value of the large-object-space option. With "freelist", the space is one mapping
  // whose free pages are recycled like any others. With "map", only allocated pages are accessible,
  // and a dead object's pages return to the kernel immediately. With "disabled", every allocation
  // fails.
  LargeObjectSpace(const HeapReservation& reservation, PagePool& pool, MarkBitmap& marks,
                   std::string_view kind);

  // Returns zeroed pages for an object of `bytes`, or an empty extent on failure. Thread-safe.
  Extent Allocate(uint32_t bytes);

  void ClearMarks();
  // Condemns the objects that exist, in the remark pause. Later objects survive this collection.
  void BeginBlackAllocation();
  // Frees the condemned objects that are not marked.
  void Sweep(CollectionRecord& record);

 private:
  void FreeObjects(std::vector<Extent> objects);

  const HeapReservation& reservation_;
  PagePool& pool_;
  MarkBitmap& marks_;
  const bool protects_free_pages_;
  PagePool::Search search_;                // Accessed only under the pool's mutex.
  std::vector<Extent> condemned_objects_;  // Only the collector's thread uses it.
  os::Mutex mutex_;
  std::vector<Extent> new_objects_ GUARDED_BY(mutex_);
};

}  // namespace lifeline
