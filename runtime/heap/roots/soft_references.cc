

#include "runtime/heap/roots/soft_references.h"

#include "runtime/heap/base/extent.h"

namespace lifeline {

void SetSoftReferent(const MutatorState& state, Ref reference, Ref referent) {
  const Offset holder = ToOffset(reference);
  StoreOnce(reinterpret_cast<Ref*>(state.base + holder + kSoftReferentOffset), referent);
  StoreOnce(state.cards + (holder >> kCardShift), Card::kDirty);
}

ScopedWeakSoftReferences::ScopedWeakSoftReferences(WeakTable& table, AttachedThread& thread)
    : table_(table), thread_(thread) {
  table_.WaitForAccess(thread_);
  table_.WeakenSoftEntries(thread_, [this](WeakTable::Link link) {
    SetSoftReferent(thread_.state(), link.holder, Ref::kNull);
  });
}

ScopedWeakSoftReferences::~ScopedWeakSoftReferences() {
  table_.WaitForAccess(thread_);
  table_.RestoreSoftEntries(thread_, [this](WeakTable::Link link) {
    SetSoftReferent(thread_.state(), link.holder, link.referent);
  });
}

}  // namespace lifeline
