// The steps that use locks, hashes, references and finalizers.

#include "lifeline/locks.h"
#include "tests/stress/random_program.h"

namespace lifeline::stress {

void RandomProgram::LockObject() {
  // Choose among only two globals, so that the threads contend for the locks.
  const size_t global_index = ShadowedHeap::kGlobalCount - 1 - GetRandomBelow(2);
  const size_t register_index = PickRegister();
  if (OneIn(2)) {
    const std::lock_guard lock(shadowed_.GetLock(global_index));
    registers_[register_index] = shadowed_.globals[global_index].raw();
    shadows_[register_index] = shadowed_.shadow_globals[global_index];
  }
  ShadowObject* const shadow = shadows_[register_index];
  if (shadow == nullptr) return;
  const Handle object(registers_[register_index]);
  const Synchronized held(*mutator_, object);
  if (OneIn(8)) MonitorWait(*mutator_, object, std::chrono::microseconds(GetRandomBelow(20)));
  if (OneIn(4)) MonitorNotify(*mutator_, object);
  shadowed_.Require(!shadow->locked.exchange(true), "a lock to have one owner at a time");
  {
    const Synchronized recursive(*mutator_, object);
    const NativeRegion native(*mutator_);
  }
  shadowed_.Require(HoldsLock(*mutator_, object), "a lock to stay held");
  shadow->locked = false;
}

void RandomProgram::CheckIdentityHash() {
  const size_t register_index = PickRegister();
  if (shadows_[register_index] == nullptr) return;
  const uint32_t hash = IdentityHash(*mutator_, Handle(registers_[register_index]));
  const uint32_t previous_hash = shadows_[register_index]->hash.exchange(hash);
  shadowed_.Require(hash != 0 && (previous_hash == 0 || previous_hash == hash),
                    "an identity hash that is non-zero and never changes");
}

void RandomProgram::MakeReference() {
  const size_t source_register = PickRegister();
  const size_t target_register = PickRegister();
  ShadowObject* const referent = shadows_[source_register];
  const Strength strength = OneIn(2) ? Strength::kWeak : static_cast<Strength>(GetRandomBelow(3));
  const InstanceClass& type = shadowed_.reference_class;
  ReferenceQueue* const queue = OneIn(2) ? &shadowed_.queue : nullptr;
  const Ref reference =
      shadowed_.references.New(*mutator_, strength, registers_[source_register], queue, type.type)
          .raw();
  ShadowObject& shadow =
      CreateShadow(target_register, reference, ObjectKind::kReference, type.type.bytes);
  mutator_->Store(reference, type.id, shadow.id);
  shadow.referent = referent;
  shadow.strength = strength;
  const size_t global_index = GetRandomBelow(ShadowedHeap::kGlobalCount / 4);
  const std::lock_guard lock(shadowed_.GetLock(global_index));
  shadowed_.globals[global_index].Set(reference);
  shadowed_.shadow_globals[global_index] = &shadow;
}

void RandomProgram::UseReference() {
  for (size_t register_index = 0; register_index < kRegisterCount; ++register_index) {
    ShadowObject* const shadow = shadows_[register_index];
    if (shadow == nullptr || shadow->kind != ObjectKind::kReference) continue;
    if (OneIn(20)) {
      shadow->cleared = true;
      shadowed_.references.Clear(*mutator_, registers_[register_index]);
      shadowed_.Require(!shadowed_.references.Get(*mutator_, registers_[register_index]),
                        "null after Clear");
    }
    registers_[register_index] =
        shadowed_.GetReferent(*mutator_, registers_[register_index], *shadow);
    shadows_[register_index] =
        registers_[register_index] == Ref::kNull ? nullptr : shadow->referent;
  }
}

// The referent is not stored in a register, because its finalizer may already be pending.
void RandomProgram::UseWeakGlobal() {
  const size_t weak_index = GetRandomBelow(kWeakGlobalCount);
  if (const Ref object = weak_globals_[weak_index].Get(*mutator_).raw(); object != Ref::kNull) {
    shadowed_.CheckIdentity(*mutator_, object, weak_referents_[weak_index]);
    if (!OneIn(8)) return;
  } else if (weak_referents_[weak_index] != nullptr) {
    weak_referents_[weak_index]->reported_freed = true;
  }
  const size_t source_register = PickRegister();
  weak_globals_[weak_index] = WeakGlobal(*mutator_, registers_[source_register]);
  weak_referents_[weak_index] = shadows_[source_register];
}

void RandomProgram::RegisterCallback() {
  const size_t register_index = PickRegister();
  ShadowObject* const shadow = shadows_[register_index];
  if (shadow == nullptr) return;
  ShadowedHeap& shadowed = shadowed_;
  ++shadow->pending_callbacks;
  if (OneIn(2)) {
    shadowed.daemon.RegisterCleaner(*mutator_, registers_[register_index], [shadow] {
      shadow->reported_freed = true;
      --shadow->pending_callbacks;
    });
    return;
  }
  shadowed.daemon.RegisterFinalizer(
      *mutator_, registers_[register_index],
      [&shadowed, shadow](Mutator<>& mutator, Handle object) {
        shadow->reported_unreachable = true;
        shadowed.CheckIdentity(mutator, object.raw(), shadow);
        std::unique_lock lock(shadowed.GetLock(shadow->id));
        for (uint32_t edge = 0; edge < shadow->edges.size(); ++edge) {
          shadowed.CheckIdentity(mutator,
                                 ShadowedHeap::LoadEdge(mutator, object.raw(), *shadow, edge),
                                 shadow->edges[edge]);
        }
        lock.unlock();
        --shadow->pending_callbacks;
      });
}

void RandomProgram::PollQueue() {
  HandleScope scope(*mutator_);
  while (const Handle reference = scope.Hold(shadowed_.queue.Take(*mutator_))) {
    shadowed_.Require(mutator_->ClassWord(reference) == shadowed_.reference_class.type.word &&
                          mutator_->Load(reference, shadowed_.times_enqueued) == 0,
                      "a reference to be enqueued once");
    mutator_->Store(reference, shadowed_.times_enqueued, 1);
    shadowed_.Require(!shadowed_.references.Get(*mutator_, reference), "no referent once enqueued");
  }
}

void RandomProgram::MaybeCollect() {
  if (OneIn(30)) mutator_->Collect();
  // This array never fits, so it forces the collection that clears soft references, and then
  // throws.
  if (OneIn(100))
    (void)mutator_->NewArray(shadowed_.bytes_class, shadowed_.heap.options().heap_limit - 64);
}

}  // namespace lifeline::stress
