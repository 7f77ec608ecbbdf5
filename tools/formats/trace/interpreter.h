#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "tools/formats/trace/reader.h"

namespace lifeline::trace {

// Executes a trace on plain vectors. It uses no collector and shares no code with one, so it serves
// as the test oracle and as the source of statistics. Throws Error on an invalid event.
class Interpreter {
 public:
  // 0 is null. An id is reused after a mark has found its object dead.
  using Id = uint32_t;

  struct Object {
    uint64_t bytes = 0;  // 0 for an id that is not in use.
    uint32_t length = 0;
    uint16_t klass = 0;
    std::vector<Id> references;
  };

  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void OnAllocate(Id) {}
    virtual void OnStore(Id /*holder*/, uint32_t /*index*/, Id /*old_value*/, Id /*value*/) {}
    // Called at a mark for each dead object, while all dead objects are still readable.
    virtual void OnDeath(Id) {}
    // Called at a mark after the dead objects have been freed.
    virtual void OnMark(const Block&) {}
  };

  // The default limit on the live bytes at the last mark plus the bytes allocated since. A trace
  // that exceeds it is rejected, so that it cannot exhaust the machine's memory.
  static constexpr uint64_t kMaxHeapBytes = uint64_t{4} << 30;

  explicit Interpreter(const std::filesystem::path& path, uint64_t max_heap_bytes = kMaxHeapBytes);

  void Run(Observer& observer);

  const Header& header() const { return reader_.header(); }
  std::span<const TypeLayout> layouts() const { return layouts_; }
  std::span<const Id> slots() const { return slots_; }
  std::span<const Object> objects() const { return objects_; }  // Indexed by id.
  uint64_t live_bytes() const { return live_bytes_; }           // At the last mark.
  // Includes the starting heap.
  uint64_t allocated_bytes() const { return allocated_bytes_; }

 private:
  void ExecuteEvent(const Event& event, Observer& observer);
  Id Allocate(const Event& event);
  Object& GetHolder(const Event& event);
  Id& GetReferenceSlot(const Event& event, ClassKind kind);
  void CollectGarbage(Observer& observer);

  Reader reader_;
  uint64_t max_heap_bytes_;
  std::vector<TypeLayout> layouts_;
  std::vector<Id> slots_;
  std::vector<Object> objects_;
  std::vector<Id> free_ids_;
  uint64_t live_bytes_ = 0;
  uint64_t heap_bytes_ = 0;
  uint64_t allocated_bytes_ = 0;
};

}  // namespace lifeline::trace
