#pragma once

#include <unordered_set>
#include <vector>

#include "runtime/heap/base/extent.h"
#include "runtime/os/check.h"
#include "runtime/os/fork.h"
#include "runtime/os/mutex.h"
#include "runtime/os/thread_annotations.h"

namespace lifeline {

// The pinned objects of the moving space. Only running threads pin, so an object that is not pinned
// at the start of a pause stays unpinned until its end. Pins nest. Thread-safe.
class PinnedObjects {
 public:
  void Add(Offset object) EXCLUDES(mutex_) {
    const os::MutexLock lock(mutex_);
    objects_.insert(object);
  }
  void Remove(Offset object) EXCLUDES(mutex_) {
    const os::MutexLock lock(mutex_);
    DCHECK(objects_.contains(object));
    objects_.erase(objects_.find(object));
  }

  bool HasAny() EXCLUDES(mutex_) {
    const os::MutexLock lock(mutex_);
    return !objects_.empty();
  }
  std::vector<Offset> CopyObjects() EXCLUDES(mutex_) {
    const os::MutexLock lock(mutex_);
    return {objects_.begin(), objects_.end()};
  }

 private:
  os::ForkSafeMutex mutex_;
  std::unordered_multiset<Offset> objects_ GUARDED_BY(mutex_);
};

}  // namespace lifeline
