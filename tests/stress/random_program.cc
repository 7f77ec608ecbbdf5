// The steps that build and change the graph.

#include "tests/stress/random_program.h"

#include <algorithm>
#include <cstring>

#include "runtime/heap/core/native_heap.h"
#include "runtime/heap/object/lock_word.h"
#include "runtime/heap/thread/api_access.h"
#include "runtime/os/sync_point.h"

namespace lifeline::stress {

void RandomProgram::Run(uint64_t bytes, bool may_block) {
  for (allocated_ = 0; allocated_ < bytes;) {
    Mutator<> mutator(shadowed_.heap);
    HandleScope scope(mutator);
    mutator_ = &mutator;
    registers_ = scope.Slots(kRegisterCount);
    shadows_ = {};
    for (size_t i = 0; i < kRegisterCount; ++i) LoadGlobal();
    while (allocated_ < bytes && !OneIn(500)) {
      try {
        RunStep(may_block);
      } catch (const OutOfMemoryError&) {
        // Pins and floating garbage can fill a tiny heap, which must still be consistent
        // afterwards.
        allocated_ += bytes / 4;
      }
    }
  }
}

void RandomProgram::RunStep(bool may_block) {
  struct WeightedStep {
    void (RandomProgram::*step)();
    uint32_t weight;
  };
  static constexpr WeightedStep kNonBlockingSteps[] = {
      {&RandomProgram::AllocateObject, 60},  {&RandomProgram::BuildList, 2},
      {&RandomProgram::AllocateGarbage, 10}, {&RandomProgram::FollowPath, 100},
      {&RandomProgram::StoreRandomEdge, 60}, {&RandomProgram::MoveEdge, 40},
      {&RandomProgram::StoreGlobal, 6},      {&RandomProgram::LoadGlobal, 30},
      {&RandomProgram::PinInNativeRegion, 1}};
  static constexpr WeightedStep kBlockingSteps[] = {
      {&RandomProgram::LockObject, 8},     {&RandomProgram::CheckIdentityHash, 10},
      {&RandomProgram::MakeReference, 10}, {&RandomProgram::UseReference, 60},
      {&RandomProgram::UseWeakGlobal, 8},  {&RandomProgram::RegisterCallback, 2},
      {&RandomProgram::PollQueue, 4},      {&RandomProgram::MaybeCollect, 1}};
  const std::span<const WeightedStep> choices =
      may_block && OneIn(4) ? std::span<const WeightedStep>(kBlockingSteps) : kNonBlockingSteps;
  uint32_t total_weight = 0;
  for (const WeightedStep& choice : choices) total_weight += choice.weight;
  uint32_t pick = GetRandomBelow(total_weight);
  const WeightedStep* choice = choices.data();
  for (; pick >= choice->weight; ++choice) pick -= choice->weight;
  (this->*choice->step)();
  if (OneIn(8)) mutator_->Poll();
}

// Returns a length in bytes. Most are small, but some exceed a card, a page or the large object
// threshold.
uint32_t RandomProgram::PickLength(uint32_t min_bytes) {
  return min_bytes + GetRandomBelow(OneIn(40)  ? 3 * PageSize() + 8 * kKiB
                                    : OneIn(8) ? 2 * kKiB
                                               : 96);
}

ShadowObject& RandomProgram::CreateShadow(size_t target_register, Ref object, ObjectKind kind,
                                          uint32_t bytes) {
  ShadowObject& shadow = new_shadows_.emplace_back();
  shadow.id = shadowed_.next_id++;
  shadow.kind = kind;
  shadow.class_word = mutator_->ClassWord(object);
  shadow.bytes = bytes;
  registers_[target_register] = object;
  shadows_[target_register] = &shadow;
  allocated_ += bytes;
#ifdef __SANITIZE_THREAD__
  // cc reads the lock words of new non-moving objects. The publication fence and an address
  // dependency order that read, but ThreadSanitizer models neither. This release replaces them.
  if (ToOffset(object) >= GetNativeHeap(shadowed_.heap).spaces.reservation.moving().end) {
    LockWord::GetAtomic(mutator_->Address(object)).fetch_or(0, std::memory_order_release);
  }
#endif
  return shadow;
}

Ref RandomProgram::NewInstance(const InstanceClass& type, bool movable) {
  const Ref object = (movable ? mutator_->New(type.type) : mutator_->NewNonMoving(type.type)).raw();
  shadowed_.Require(mutator_->Load(object, type.id) == 0, "a new object to be zeroed");
  return object;
}

void RandomProgram::NewNode(size_t target_register, const InstanceClass& type) {
  ShadowObject& shadow = CreateShadow(target_register, NewInstance(type, !OneIn(50)),
                                      ObjectKind::kInstance, type.type.bytes);
  shadow.edges.resize(type.reference_count);
  mutator_->Store(registers_[target_register], type.id, shadow.id);
}

void RandomProgram::AllocateObject() {
  Mutator<>& mutator = *mutator_;
  const size_t target_register = PickRegister();
  const uint32_t choice = GetRandomBelow(10);
  if (choice == 0) {
    HandleScope scope(mutator);
    const InstanceClass& tag_class = shadowed_.instance_classes[0];
    const Handle tag = scope.Hold(NewInstance(tag_class, true));
    const uint32_t length = PickLength(2 * sizeof(Ref)) / sizeof(Ref);
    const Ref array = (OneIn(30) ? mutator.NewNonMovingArray(shadowed_.array_class, length)
                                 : mutator.NewArray(shadowed_.array_class, length))
                          .raw();
    ShadowObject& shadow =
        CreateShadow(target_register, array, ObjectKind::kArray, ArrayBytes(sizeof(Ref), length));
    shadow.length = length;
    shadow.edges.resize(length - 1);
    mutator.Store(tag, tag_class.id, shadow.id);
    mutator.StoreElement(array, 0, tag);
  } else if (choice == 1) {
    const uint32_t length = PickLength(4);
    const Ref array = mutator.NewArray(shadowed_.bytes_class, length).raw();
    ShadowObject& shadow =
        CreateShadow(target_register, array, ObjectKind::kBytes, ArrayBytes(1, length));
    shadow.length = length;
    const std::span<uint8_t> data = mutator.Elements<uint8_t>(array);
    shadowed_.Require(std::ranges::count(data, 0) == length, "a new array to be zeroed");
    for (size_t i = 0; i < length; ++i) data[i] = ShadowedHeap::ComputePatternByte(shadow.id, i);
  } else if (choice == 2) {
    ShadowObject text_shadow;
    text_shadow.id = shadowed_.next_id++;
    text_shadow.length = GetRandomBelow(40);
    const Ref string = mutator.NewString(ShadowedHeap::MakeText(text_shadow)).raw();
    ShadowObject& shadow = CreateShadow(target_register, string, ObjectKind::kString,
                                        StringBytes(text_shadow.length, true));
    shadow.id = text_shadow.id;
    shadow.length = text_shadow.length;
  } else {
    NewNode(
        target_register,
        shadowed_.instance_classes[GetRandomBelow(shadowed_.instance_classes.size() - !OneIn(4))]);
  }
  // Store most new objects in an existing one, so that the graph stays connected.
  const size_t holder_register = PickRegister();
  if (shadows_[holder_register] != nullptr && !shadows_[holder_register]->edges.empty()) {
    SetEdge(holder_register, GetRandomBelow(shadows_[holder_register]->edges.size()),
            target_register);
  }
}

// Fills pages that are fully live, almost fully live or sparse, which collectors treat differently.
void RandomProgram::BuildList() {
  const size_t head_register = PickRegister();
  const size_t next_register = (head_register + 1) % kRegisterCount;
  const InstanceClass& type = shadowed_.instance_classes[1 + GetRandomBelow(4)];
  const uint32_t garbage_bytes = OneIn(2) ? 0 : GetRandomBelow(200);
  for (uint32_t count = GetRandomBelow(garbage_bytes == 0 ? 500 : 100); count > 0; --count) {
    NewNode(next_register, type);
    SetEdge(next_register, 0, head_register);
    registers_[head_register] = registers_[next_register];
    shadows_[head_register] = shadows_[next_register];
    if (garbage_bytes != 0)
      allocated_ += mutator_->Length(mutator_->NewArray(shadowed_.bytes_class, garbage_bytes));
  }
  const size_t global_index = GetRandomBelow(ShadowedHeap::kGlobalCount);
  const std::lock_guard lock(shadowed_.GetLock(global_index));
  shadowed_.globals[global_index].Set(registers_[head_register]);
  shadowed_.shadow_globals[global_index] = shadows_[head_register];
}

void RandomProgram::AllocateGarbage() {
  const std::span<uint8_t> data =
      mutator_->Elements<uint8_t>(mutator_->NewArray(shadowed_.bytes_class, PickLength(200)));
  // Non-zero contents reveal memory that is reused without being cleared.
  std::memset(data.data(), 0xa5, data.size());
  allocated_ += data.size();
}

void RandomProgram::SetEdge(size_t holder_register, uint32_t edge, size_t value_register) {
  ShadowObject& shadow = *shadows_[holder_register];
  const std::lock_guard lock(shadowed_.GetLock(shadow.id));
  ShadowedHeap::StoreEdge(*mutator_, registers_[holder_register], shadow, edge,
                          registers_[value_register]);
  shadow.edges[edge] = shadows_[value_register];
}

void RandomProgram::FollowPath() {
  const size_t cursor_register = PickRegister();
  // Some paths are long, so that later steps also write to old objects far from the roots.
  for (uint32_t steps = 1 + GetRandomBelow(OneIn(8) ? 200 : 3); steps > 0; --steps) {
    ShadowObject* const holder = shadows_[cursor_register];
    if (holder == nullptr || holder->edges.empty()) return;
    const uint32_t edge = OneIn(steps > 3 ? 50 : 1) ? GetRandomBelow(holder->edges.size()) : 0;
    const std::lock_guard lock(shadowed_.GetLock(holder->id));
    const Ref loaded =
        ShadowedHeap::LoadEdge(*mutator_, registers_[cursor_register], *holder, edge);
    shadowed_.CheckReachable(*mutator_, loaded, holder->edges[edge]);
    if (loaded == Ref::kNull) return;
    registers_[cursor_register] = loaded;
    shadows_[cursor_register] = holder->edges[edge];
  }
}

void RandomProgram::StoreRandomEdge() {
  const size_t holder_register = PickRegister();
  if (shadows_[holder_register] == nullptr || shadows_[holder_register]->edges.empty()) return;
  SetEdge(holder_register, GetRandomBelow(shadows_[holder_register]->edges.size()), PickRegister());
}

// Moves a reference from one object to another, and leaves it in no root. This is the sequence that
// hides an object from a concurrent marker if a barrier is missing.
void RandomProgram::MoveEdge() {
  const size_t source_register = PickRegister();
  const size_t target_register = (source_register + 1) % kRegisterCount;
  const size_t temporary_register = (source_register + 2) % kRegisterCount;
  ShadowObject* const source = shadows_[source_register];
  if (source == nullptr || source->edges.empty()) return;
  if (shadows_[target_register] == nullptr || shadows_[target_register]->edges.empty()) return;
  const uint32_t edge = GetRandomBelow(source->edges.size());
  {
    const std::lock_guard lock(shadowed_.GetLock(source->id));
    registers_[temporary_register] =
        ShadowedHeap::LoadEdge(*mutator_, registers_[source_register], *source, edge);
    shadows_[temporary_register] = std::exchange(source->edges[edge], nullptr);
    ShadowedHeap::StoreEdge(*mutator_, registers_[source_register], *source, edge, Ref::kNull);
  }
  shadowed_.CheckReachable(*mutator_, registers_[temporary_register], shadows_[temporary_register]);
  SetEdge(target_register, GetRandomBelow(shadows_[target_register]->edges.size()),
          temporary_register);
  registers_[temporary_register] = Ref::kNull;
  shadows_[temporary_register] = nullptr;
}

void RandomProgram::StoreGlobal() {
  const size_t source_register = PickRegister();
  // Low indices are chosen far more often, so the globals with high indices hold old objects.
  const size_t global_index =
      GetRandomBelow(1 + GetRandomBelow(1 + GetRandomBelow(ShadowedHeap::kGlobalCount)));
  const std::lock_guard lock(shadowed_.GetLock(global_index));
  shadowed_.globals[global_index].Set(registers_[source_register]);
  shadowed_.shadow_globals[global_index] = shadows_[source_register];
}

void RandomProgram::LoadGlobal() {
  const size_t target_register = PickRegister();
  const size_t global_index = GetRandomBelow(ShadowedHeap::kGlobalCount);
  const std::lock_guard lock(shadowed_.GetLock(global_index));
  registers_[target_register] = shadowed_.globals[global_index].raw();
  shadows_[target_register] = shadowed_.shadow_globals[global_index];
  shadowed_.CheckReachable(*mutator_, registers_[target_register], shadows_[target_register]);
}

void RandomProgram::PinInNativeRegion() {
  const auto found = std::ranges::find_if(shadows_, [](const ShadowObject* shadow) {
    return shadow && shadow->kind == ObjectKind::kBytes;
  });
  if (found == shadows_.end()) return;
  const Pin pin(*mutator_, registers_[found - shadows_.begin()]);
  const std::span<const uint8_t> data = pin.Elements<uint8_t>();
  AllocateGarbage();
  {
    const NativeRegion native(*mutator_);
    os::HitSyncPoint("in native code");
    shadowed_.CheckContents(data, **found);
  }
  shadowed_.Require(pin.Elements<uint8_t>().data() == data.data(),
                    "a pinned object to keep its address");
}

}  // namespace lifeline::stress
