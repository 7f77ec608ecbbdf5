#include "tools/recorder/compiler/load_planner.h"

#include <algorithm>

#include "lifeline/error.h"

namespace lifeline::recorder {
namespace {

using trace::Op;

// An object stays in its slot if it is used again within this many instructions.
constexpr uint32_t kReuseWindow = 4096;
// A use time that is always outside the reuse window.
constexpr uint32_t kExpiredTime = 1;
constexpr size_t kMaxSearchNodes = 256;
// An object stays in its slot once this many failed searches have visited it. A structure that only
// a stack references is then kept by its top object, instead of object by object.
constexpr uint8_t kFailedSearchThreshold = 4;
constexpr uint32_t kClassesPerChunk = 512;

}  // namespace

std::span<Instruction> LoadPlanner::PlanEpoch(const Epoch& epoch) {
  BeginEpoch(epoch);
  for (const Step& step : epoch.steps) TranslateStep(step);
  for (const ObjectId root : roots_) MakeAvailable(root);
  graph_.Prune(roots_);
  instructions_.insert(instructions_.begin(), prologue_.begin(), prologue_.end());
  return instructions_;
}

void LoadPlanner::BeginEpoch(const Epoch& epoch) {
  ObjectId max_id = std::max<ObjectId>(uses_.size(), kFirstProgramId) - 1;
  for (const Step& step : epoch.steps) max_id = std::max<ObjectId>(max_id, step.object);
  uses_.assign(max_id + 1, {});
  prologue_.clear();
  instructions_.clear();
  search_count_ = 0;

  if (roots_.empty()) EmitAllocation(kClassTable, kTableClass, kClassChunks, false);
  for (const ObjectId root : roots_) uses_[root].last_use_time = GetCurrentTime();
  roots_ = {kClassTable};
  roots_.insert(roots_.end(), epoch.roots.begin(), epoch.roots.end());
  for (const ObjectId root : roots_) uses_[root].pinned = true;
}

void LoadPlanner::TranslateStep(const Step& step) {
  const Edge edge{step.object, step.index};
  switch (step.kind) {
    case StepKind::kNew:
    case StepKind::kNewWide:
      EmitAllocation(step.object, step.value, step.index, step.kind == StepKind::kNewWide);
      break;
    case StepKind::kStore:
      EmitStore(edge, step.value);
      break;
    case StepKind::kRepair:
      if (graph_.GetTarget(edge) != step.value) EmitStore(edge, step.value);
      break;
    case StepKind::kRead:
      MakeAvailable(step.object);
      instructions_.push_back(
          {0, step.object, step.index, graph_.IsArray(step.object) ? Op::kReadElement : Op::kRead});
      break;
    case StepKind::kClassRoot:
      AddClassRoot(step.object);
      break;
  }
}

void LoadPlanner::EmitAllocation(ObjectId object, uint16_t klass, uint32_t length, bool wide) {
  const trace::TypeLayout& layout = layouts_[klass];
  const bool is_array = layout.kind == trace::ClassKind::kArray;
  graph_.AddObject(object, layout.IsReferenceArray() ? length : layout.reference_fields, is_array);
  Op op = is_array ? Op::kNewArray : Op::kNewObject;
  if (layout.kind == trace::ClassKind::kString) op = wide ? Op::kNewWideString : Op::kNewString;
  instructions_.push_back({object, klass, length, op});
  uses_[object].last_use_time = GetCurrentTime();
}

void LoadPlanner::EmitStore(Edge edge, ObjectId value) {
  MakeAvailable(edge.holder);
  if (value != 0) MakeAvailable(value);
  graph_.Store(edge, value);
  const Op op = graph_.IsArray(edge.holder) ? Op::kStoreElement : Op::kStoreField;
  instructions_.push_back({value, edge.holder, edge.index, op});
}

void LoadPlanner::AddClassRoot(ObjectId object) {
  const uint32_t chunk = class_root_count_ / kClassesPerChunk;
  const uint32_t index = class_root_count_++ % kClassesPerChunk;
  if (chunk == kClassChunks) {
    throw Error("the program loads over 131,072 classes; record less of it with --length");
  }
  if (index == 0) {
    EmitAllocation(kFirstClassChunk + chunk, kTableClass, kClassesPerChunk, false);
    EmitStore({kClassTable, chunk}, kFirstClassChunk + chunk);
  }
  EmitStore({kFirstClassChunk + chunk, index}, object);
}

void LoadPlanner::MakeAvailable(ObjectId object) {
  UseInfo& use = uses_[object];
  if (!IsAvailable(use) && !TryLoadByPath(object) && use.last_use_time == 0) LoadInPrologue(object);
  use.last_use_time = GetCurrentTime();
}

// Searches breadth-first along incoming edges for an available object, and emits the loads from
// there to `object`. Returns false if it finds none within kMaxSearchNodes.
bool LoadPlanner::TryLoadByPath(ObjectId object) {
  uses_[object].last_search = ++search_count_;
  search_nodes_.assign(1, {object, 0, 0});
  for (uint32_t next = 0; next < search_nodes_.size() && search_nodes_.size() < kMaxSearchNodes;
       ++next) {
    uint32_t source = 0;
    graph_.ForEachRecentIncomingEdge(search_nodes_[next].object, [&](Edge edge) {
      UseInfo& use = uses_[edge.holder];
      if (source != 0 || use.last_search == search_count_) return;
      use.last_search = search_count_;
      if (IsAvailable(use)) source = search_nodes_.size();
      search_nodes_.push_back({edge.holder, edge.index, next});
    });
    if (source == 0) continue;
    for (uint32_t node_index = source; node_index != 0;
         node_index = search_nodes_[node_index].next) {
      const SearchNode& step = search_nodes_[node_index];
      if (node_index == source && uses_[step.object].last_use_time == 0)
        LoadInPrologue(step.object);
      instructions_.push_back(MakeLoad({step.object, step.index}, search_nodes_[step.next].object));
      uses_[step.object].last_use_time = GetCurrentTime();
    }
    return true;
  }
  for (const SearchNode& node : search_nodes_) ++uses_[node.object].failed_searches;
  return false;
}

// Loads `object` in the epoch's prologue. It must be from an earlier epoch and not yet defined in
// this one. The spanning tree of the last snapshot is valid at the start of the epoch, whatever is
// stored later.
void LoadPlanner::LoadInPrologue(ObjectId object) {
  const size_t first = prologue_.size();
  while (graph_.GetTreeEdge(object).holder != 0 && !uses_[object].loaded_in_prologue) {
    UseInfo& use = uses_[object];
    use.loaded_in_prologue = true;
    use.last_use_time = std::max(use.last_use_time, kExpiredTime);
    prologue_.push_back(MakeLoad(graph_.GetTreeEdge(object), object));
    object = graph_.GetTreeEdge(object).holder;
  }
  std::reverse(prologue_.begin() + static_cast<ptrdiff_t>(first), prologue_.end());
}

Instruction LoadPlanner::MakeLoad(Edge edge, ObjectId object) const {
  const Op op = graph_.IsArray(edge.holder) ? Op::kLoadElement : Op::kLoadField;
  return {object, edge.holder, edge.index, op};
}

bool LoadPlanner::IsAvailable(const UseInfo& use) const {
  return GetCurrentTime() - use.last_use_time <= kReuseWindow ||
         (use.pinned && use.last_use_time != 0) || use.failed_searches >= kFailedSearchThreshold;
}

uint32_t LoadPlanner::GetCurrentTime() const {
  return kExpiredTime + kReuseWindow + 1 + instructions_.size();
}

}  // namespace lifeline::recorder
