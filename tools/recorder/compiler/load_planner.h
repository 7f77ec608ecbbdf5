#pragma once

#include <span>
#include <vector>

#include "tools/formats/trace/header.h"
#include "tools/recorder/compiler/instruction.h"
#include "tools/recorder/compiler/shadow_graph.h"

namespace lifeline::recorder {

// Decides how a replay obtains each object that a step uses: either it stays in a slot from its
// previous use, or it is loaded along a path of references from an object that is available in a
// slot.
//
// The first choice needs no instruction. A use without a preceding load makes the slot allocator
// extend the object's live range. That is always possible, and never keeps the object alive longer
// than the program did.
class LoadPlanner {
 public:
  explicit LoadPlanner(std::span<const trace::TypeLayout> layouts) : layouts_(layouts) {}

  // Returns the instructions for `epoch`, which expect the previous epoch's roots() to be in slots.
  // The result is valid until the next call.
  std::span<Instruction> PlanEpoch(const Epoch& epoch);
  // The objects that must be in slots after those instructions.
  std::span<const ObjectId> roots() const { return roots_; }

 private:
  using Edge = ShadowGraph::Edge;

  struct UseInfo {
    // The time of the last definition or use, or 0 if there is none in this epoch.
    uint32_t last_use_time = 0;
    uint32_t last_search = 0;  // The number of the last path search that visited the object.
    // The number of failed searches that keeping the object in a slot would have satisfied.
    uint8_t failed_searches = 0;
    // The object is a root at the end of the epoch, so keeping it in a slot costs nothing.
    bool pinned = false;
    bool loaded_in_prologue = false;
  };
  struct SearchNode {
    ObjectId object;
    uint32_t index;  // The index of the reference that leads to the next node.
    uint32_t next;   // That node's index in search_nodes_.
  };

  void BeginEpoch(const Epoch& epoch);
  void TranslateStep(const Step& step);
  void EmitAllocation(ObjectId object, uint16_t klass, uint32_t length, bool wide);
  void EmitStore(Edge edge, ObjectId value);
  void AddClassRoot(ObjectId object);
  void MakeAvailable(ObjectId object);
  bool TryLoadByPath(ObjectId object);
  void LoadInPrologue(ObjectId object);
  Instruction MakeLoad(Edge edge, ObjectId object) const;
  bool IsAvailable(const UseInfo& use) const;
  uint32_t GetCurrentTime() const;

  std::span<const trace::TypeLayout> layouts_;
  ShadowGraph graph_;
  std::vector<UseInfo> uses_;
  std::vector<ObjectId> roots_;
  std::vector<Instruction> prologue_;  // Loads that run at the start of the epoch.
  std::vector<Instruction> instructions_;
  std::vector<SearchNode> search_nodes_;
  uint32_t search_count_ = 0;
  uint32_t class_root_count_ = 0;
};

}  // namespace lifeline::recorder
