#include <algorithm>

#include "lifeline/classes.h"
#include "lifeline/diagnostics.h"

namespace lifeline {

void AllocationProfile::OnAllocation(const ClassInfo& type, uint64_t bytes, uint64_t weight) {
  const std::lock_guard lock(mutex_);
  Row& row = rows_[type.name];
  if (row.samples++ == 0) row.class_name = type.name;
  row.bytes += weight;
  row.objects += weight / bytes;
}

std::vector<AllocationProfile::Row> AllocationProfile::Rows() const {
  const std::lock_guard lock(mutex_);
  std::vector<Row> rows;
  rows.reserve(rows_.size());
  for (const auto& [name, row] : rows_) rows.push_back(row);
  std::ranges::stable_sort(rows, std::greater(), &Row::bytes);
  return rows;
}

}  // namespace lifeline
