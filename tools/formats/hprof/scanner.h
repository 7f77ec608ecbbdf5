#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/formats/hprof/binary_reader.h"
#include "tools/formats/hprof/format.h"

namespace lifeline::tools::hprof {

struct ClassRecord {
  struct Field {
    uint64_t name_id;
    Type type;
  };

  uint64_t id = 0;
  uint64_t super_id = 0;
  // Ids of its loader, static fields and so on; 0 is null.
  std::vector<uint64_t> references;
  std::vector<Field> fields;  // The instance fields, excluding inherited ones.
};

// Receives the records of a dump in file order. Views are valid only during the call.
class Visitor {
 public:
  virtual ~Visitor() = default;

  virtual void OnString(uint64_t /*id*/, std::string_view /*text*/) {}
  virtual void OnClassName(uint64_t /*class_id*/, uint64_t /*name_id*/) {}
  // The objects that follow belong to the Android heap (app, zygote or image) named `name_id`.
  virtual void OnHeap(uint64_t /*name_id*/) {}
  virtual void OnRoot(uint64_t /*id*/, std::string_view /*kind*/) {}
  virtual void OnClass(const ClassRecord& record) = 0;
  virtual void OnInstance(uint64_t id, uint64_t class_id, std::span<const uint8_t> fields) = 0;
  virtual void OnObjectArray(uint64_t id, uint64_t class_id, uint32_t length) = 0;
  // Delivers the next elements of the most recent object array.
  virtual void OnElements(std::span<const uint8_t> /*ids*/) {}
  virtual void OnPrimitiveArray(uint64_t id, Type type, uint32_t length) = 0;
};

// Reads the whole file, validates the record lengths, and returns the format version, such as
// "1.0.3".
std::string ScanDump(BinaryReader& reader, Visitor& visitor);

}  // namespace lifeline::tools::hprof
