

#include "runtime/heap/roots/global_roots.h"

#include <string>
#include <utility>

#include "lifeline/error.h"
#include "runtime/os/check.h"

namespace lifeline {

Ref* GlobalRoots::AddSlot(Ref value) {
  const os::MutexLock lock(mutex_);
  Ref* slot = nullptr;
  if (!free_slots_.empty()) {
    slot = free_slots_.back();
    free_slots_.pop_back();
  } else if (slot_count_ < kCapacity) {
    slot = &slots_[slot_count_++];
  } else {
    throw Error("the heap has reached its limit of " + std::to_string(kCapacity) +
                " global handles; keep the objects in an array instead");
  }
  *slot = value;
  return slot;
}

void GlobalRoots::RemoveSlot(Ref* slot) {
  const os::MutexLock lock(mutex_);
  DCHECK(slot >= slots_.data() && slot < slots_.data() + slot_count_);
  *slot = Ref::kNull;
  free_slots_.push_back(slot);
}

// The public class Global is defined here and not in api/, because the weak table creates Globals.

Global::Global(GlobalRoots& roots, Ref value) : roots_(&roots), slot_(roots.AddSlot(value)) {}

Global::Global(Global&& other) noexcept
    : roots_(other.roots_), slot_(std::exchange(other.slot_, nullptr)) {}

Global& Global::operator=(Global&& other) noexcept {
  Global moved(std::move(other));
  std::swap(roots_, moved.roots_);
  std::swap(slot_, moved.slot_);
  return *this;
}

Global::~Global() {
  if (slot_ != nullptr) roots_->RemoveSlot(slot_);
}

void Global::ThrowEmpty() {
  throw UsageError("this Global has no slot to set; make it with Mutator::NewGlobal(nullptr)");
}

}  // namespace lifeline
