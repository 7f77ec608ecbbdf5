#include "tools/commands/inspect/trace_statistics.h"

#include <algorithm>
#include <map>
#include <utility>

namespace lifeline::tools {

TraceStatistics::TraceStatistics(const std::string& path)
    : heap_(path), by_class_(header().classes.size()) {
  heap_.Run(*this);
  std::map<std::string, ObjectTotals> by_name;
  for (size_t i = 0; i < by_class_.size(); ++i) {
    if (by_class_[i].objects > 0) by_name[header().classes[i].name].Add(by_class_[i]);
    allocated.Add(by_class_[i]);
  }
  for (const auto& [name, totals] : by_name) allocated_by_class.push_back({name, totals});
  std::ranges::stable_sort(allocated_by_class, std::greater(),
                           [](const NamedTotals& row) { return row.totals.bytes; });
}

void TraceStatistics::OnAllocate(Id id) {
  if (id >= object_states_.size()) object_states_.resize(id + 1);
  object_states_[id] = {static_cast<uint32_t>(snapshots.size())};
  const trace::Interpreter::Object& object = heap_.objects()[id];
  if (!snapshots.empty()) by_class_[object.klass].Add({1, object.bytes});
}

void TraceStatistics::OnStore(Id holder, uint32_t index, Id old_value, Id value) {
  if (snapshots.empty()) return;
  ++stores;
  if (old_value == 0 || old_value == value) return;
  ++overwrites;
  ObjectState& state = object_states_[holder];
  if (state.marks_before_allocation > 0 && !std::exchange(state.overwritten, true))
    ++overwritten_objects;
  if (cohort) cohort->OnOverwrite(holder, index);
}

void TraceStatistics::OnDeath(Id id) {
  if (cohort) cohort->OnDeath(id);
  if (object_states_[id].marks_before_allocation == 0) return;
  const auto* const next_bound = std::ranges::upper_bound(
      kAgeBounds, snapshots.size() - object_states_[id].marks_before_allocation);
  lifetimes[next_bound - kAgeBounds.begin() - 1].Add({1, heap_.objects()[id].bytes});
}

void TraceStatistics::OnMark(const trace::Block& block) {
  if (snapshots.size() == header().snapshot_count / 4) cohort.emplace(heap_);
  if (block.live_bytes == header().peak_live_bytes && !std::exchange(seen_peak_, true)) {
    peak = SummarizeGraph(TraceGraph(heap_).graph);
  }
  snapshots.push_back({snapshots.empty() ? 0 : heap_.allocated_bytes() - header().starting_bytes,
                       block.live_bytes, heap_.live_bytes()});
}

}  // namespace lifeline::tools
