#pragma once

#include <unordered_set>
#include <vector>

#include "tools/recorder/agent/object_table.h"
#include "tools/recorder/agent/scoped_suspend_all.h"

namespace lifeline::recorder {

// Takes snapshots. It marks the live objects, and adds repair steps for any stores that the hooks
// missed, so that the log agrees with the heap.
class Marker {
 public:
  Marker(ClassCatalog& catalog, ObjectTable& table) : catalog_(catalog), table_(table) {}

  // Sets the roots and live bytes of `epoch`, and frees the ids of dead objects.
  void TakeSnapshot(const Roots& roots, Epoch& epoch);

 private:
  ObjectId MarkObject(Oop address, Epoch& epoch);
  void ScanBatch(Epoch& epoch);
  void ScanObject(ObjectId id, Epoch& epoch);
  void ReallocateCompletedStrings(Epoch& epoch);

  ClassCatalog& catalog_;
  ObjectTable& table_;
  Oop top_ = nullptr;
  std::unordered_set<Oop> classes_;
  std::vector<bool> live_;
  std::vector<ObjectId> mark_stack_;
  std::vector<ObjectId> targets_;
  std::vector<ObjectId> unfinished_strings_;
};

}  // namespace lifeline::recorder
