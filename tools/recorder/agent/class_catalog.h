#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tools/formats/trace/header.h"
#include "tools/recorder/agent/hotspot.h"

namespace lifeline::recorder {

// Relates HotSpot's layout of a class to the class's entry in the trace.
struct ClassInfo {
  // Special values in `offsets`. No field has these offsets.
  static constexpr uint32_t kOmitted = 0;  // The reference is always null in the trace.
  // A mirror's resolved constants, referenced from outside the heap.
  static constexpr uint32_t kConstants = 1;

  // Returns the index of the reference field that bytecode names `owner`.`field`.
  std::optional<uint32_t> FindReferenceIndex(std::string_view owner, std::string_view field) const;

  trace::TypeLayout layout;
  uint16_t index = 0;
  bool is_mirror = false;
  uint32_t hotspot_bytes = 0;  // The size of an instance in HotSpot.
  // The HotSpot offset of each reference field, in the order of the trace.
  std::vector<uint32_t> offsets;
  // For a mirror with static fields, the name of the class that declares them.
  std::string_view jvm_name;
  std::vector<std::string_view> own_references;
  const ClassInfo* superclass = nullptr;
};

// An object's class and length in the trace. A string has the length of its character array.
struct ObjectDescription {
  uint64_t ComputeArtSize() const { return klass->layout.ComputeSize(length, wide); }

  const ClassInfo* klass = nullptr;
  uint32_t length = 0;
  bool wide = false;
};

// Builds the trace's class table from the classes of the objects that are passed to Describe().
class ClassCatalog {
 public:
  explicit ClassCatalog(const HotSpot& vm);

  ObjectDescription Describe(Oop object);
  size_t ComputeHotSpotSize(Oop object, const ObjectDescription& description) const;
  Oop GetCharacterArray(Oop string) const {
    return vm_.ReadReference(string, string_value_offset_);
  }

  const std::vector<trace::Class>& classes() const { return classes_; }

 private:
  const ClassInfo& GetClassInfo(Klass klass);
  const ClassInfo* GetMirrorClassInfo(Oop mirror, const ClassInfo& plain_mirror);
  const ClassInfo& AddClass(Klass klass);
  void AddFields(Klass klass, bool statics, ClassInfo& info, trace::Class& entry) const;
  const ClassInfo& RegisterClass(ClassInfo info, trace::Class entry);

  const HotSpot& vm_;
  std::deque<ClassInfo> infos_;
  std::vector<trace::Class> classes_;
  std::vector<trace::TypeLayout> layouts_;
  std::unordered_map<Klass, const ClassInfo*> by_klass_;
  std::unordered_map<Klass, const ClassInfo*> by_mirrored_klass_;
  // A direct-mapped cache in front of by_klass_.
  std::array<std::pair<Klass, const ClassInfo*>, 4096> klass_cache_{};
  uint32_t string_value_offset_ = 0;
  uint32_t string_coder_offset_ = 0;
};

}  // namespace lifeline::recorder
