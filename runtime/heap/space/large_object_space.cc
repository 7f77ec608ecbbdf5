#include "runtime/heap/space/large_object_space.h"

#include "runtime/os/pages.h"

namespace lifeline {

LargeObjectSpace::LargeObjectSpace(const HeapReservation& reservation, PagePool& pool,
                                   MarkBitmap& marks, std::string_view kind)
    : reservation_(reservation),
      pool_(pool),
      marks_(marks),
      protects_free_pages_(kind == "map"),
      search_{kind == "disabled" ? Extent{} : reservation.large()} {
  if (protects_free_pages_) os::SetAccessible(reservation.GetBytes(reservation.large()), false);
}

Extent LargeObjectSpace::Allocate(uint32_t bytes) {
  const PagePool::Run run = pool_.AllocatePages(search_, bytes, bytes);
  if (run.pages.empty()) return {};
  // This uses mprotect, because an mmap that fails, as at vm.max_map_count, can leave an unmapped
  // gap in the heap reservation.
  if (protects_free_pages_ && !os::SetAccessible(reservation_.GetBytes(run.pages), true)) {
    pool_.ResetPageStates(run.pages, {});
    return {};
  }
  pool_.ZeroPages(run);
  const os::MutexLock lock(mutex_);
  return new_objects_.emplace_back(run.pages);
}

void LargeObjectSpace::ClearMarks() {
  for (const Extent pages : condemned_objects_) marks_.Clear(pages);
}

void LargeObjectSpace::BeginBlackAllocation() {
  const os::MutexLock lock(mutex_);
  condemned_objects_.insert(condemned_objects_.end(), new_objects_.begin(), new_objects_.end());
  new_objects_.clear();
}

void LargeObjectSpace::Sweep(CollectionRecord& record) {
  std::vector<Extent> dead_objects;
  std::erase_if(condemned_objects_, [&](Extent pages) {
    if (marks_.IsMarked(pages.begin)) {
      record.live_bytes += marks_.FindObjectEnd(pages.begin) - pages.begin;
      return false;
    }
    ++record.freed_large_objects;
    record.freed_large_bytes += pages.size();
    dead_objects.push_back(pages);
    return true;
  });
  FreeObjects(std::move(dead_objects));
}

void LargeObjectSpace::FreeObjects(std::vector<Extent> objects) {
  if (!protects_free_pages_) return pool_.FreePages(objects);
  NormalizeExtents(objects);
  for (const Extent pages : objects) {
    os::ReleasePages(reservation_.GetBytes(pages));
    os::SetAccessible(reservation_.GetBytes(pages), false);
    pool_.ResetPageStates(pages, {});
  }
}

}  // namespace lifeline
