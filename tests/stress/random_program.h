#pragma once

#include <array>
#include <list>
#include <random>

#include "tests/stress/shadowed_heap.h"

namespace lifeline::stress {

// The random program of one mutator thread. Each step applies one operation to both the heap and
// the shadow graph, and checks every value that it reads. A program keeps its operands in a few
// root slots, called registers, and shares objects with other programs through
// ShadowedHeap::globals.
class RandomProgram {
 public:
  RandomProgram(ShadowedHeap& shadowed, uint64_t seed) : shadowed_(shadowed), random_(seed) {}

  // Attaches the calling thread, runs steps until they have allocated about `bytes`, and detaches.
  // Unless `may_block` is set, it runs only steps that never wait for a running collection.
  void Run(uint64_t bytes, bool may_block);

  // Returns the shadows of the objects that it has allocated since the previous call.
  std::list<ShadowObject> TakeNewShadows() { return std::exchange(new_shadows_, {}); }
  // The shadows of the referents of its weak globals.
  std::span<ShadowObject* const> weak_referents() const { return weak_referents_; }
  void DropWeakGlobals() { weak_globals_ = {}; }

 private:
  static constexpr size_t kRegisterCount = 12;
  static constexpr size_t kWeakGlobalCount = 4;

  uint32_t GetRandomBelow(uint64_t bound) { return random_() % bound; }
  bool OneIn(uint32_t denominator) { return GetRandomBelow(denominator) == 0; }
  size_t PickRegister() { return GetRandomBelow(kRegisterCount); }
  uint32_t PickLength(uint32_t min_bytes);
  ShadowObject& CreateShadow(size_t target_register, Ref object, ObjectKind kind, uint32_t bytes);
  Ref NewInstance(const InstanceClass& type, bool movable);
  void NewNode(size_t target_register, const InstanceClass& type);
  void SetEdge(size_t holder_register, uint32_t edge, size_t value_register);
  void RunStep(bool may_block);

  // The steps that never wait for a running collection (random_program.cc).
  void AllocateObject();
  void BuildList();
  void AllocateGarbage();
  void FollowPath();
  void StoreRandomEdge();
  void MoveEdge();
  void StoreGlobal();
  void LoadGlobal();
  void PinInNativeRegion();

  // The steps that may wait for one (random_program_services.cc).
  void LockObject();
  void CheckIdentityHash();
  void MakeReference();
  void UseReference();
  void UseWeakGlobal();
  void RegisterCallback();
  void PollQueue();
  void MaybeCollect();

  ShadowedHeap& shadowed_;
  std::mt19937_64 random_;
  std::list<ShadowObject> new_shadows_;
  std::array<WeakGlobal, kWeakGlobalCount> weak_globals_;
  std::array<ShadowObject*, kWeakGlobalCount> weak_referents_ = {};

  // These are valid only during Run. `shadows_[i]` is the shadow of `registers_[i]`.
  Mutator<>* mutator_ = nullptr;
  std::span<Ref> registers_;
  std::array<ShadowObject*, kRegisterCount> shadows_ = {};
  uint64_t allocated_ = 0;
};

}  // namespace lifeline::stress
