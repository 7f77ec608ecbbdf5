#pragma once

// The classes of the built-in workloads. They are constants, so that instance sizes and field
// offsets are compiled into the code, as a JIT compiler would compile them.

#include <array>
#include <cstdint>

#include "lifeline/class_layout.h"

namespace lifeline::workloads {

enum class ClassId : uint8_t { kPair, kTreeNode, kSplayNode, kConversation, kMessage, kDrawOp };

struct WorkloadClass {
  const char* name;
  uint32_t reference_count;
  bool has_long_field;  // A 64-bit field that follows the references.
};

// Indexed by ClassId.
inline constexpr std::array kWorkloadClasses = {
    WorkloadClass{"Pair", 2, false},     WorkloadClass{"TreeNode", 2, true},
    WorkloadClass{"SplayNode", 3, true}, WorkloadClass{"Conversation", 1, true},
    WorkloadClass{"Message", 2, true},   WorkloadClass{"DrawOp", 2, true},
};

constexpr const WorkloadClass& GetWorkloadClass(ClassId class_id) {
  return kWorkloadClasses[static_cast<size_t>(class_id)];
}

constexpr uint32_t GetReferenceOffset(uint32_t index) { return kHeaderBytes + 4 * index; }

constexpr uint32_t GetLongFieldOffset(ClassId class_id) {
  return RoundUp(GetReferenceOffset(GetWorkloadClass(class_id).reference_count), 8);
}

constexpr uint32_t GetInstanceBytes(ClassId class_id) {
  return GetLongFieldOffset(class_id) + (GetWorkloadClass(class_id).has_long_field ? 8 : 0);
}

// The indices of the child references in Pair, TreeNode and SplayNode.
inline constexpr uint32_t kLeft = 0;
inline constexpr uint32_t kRight = 1;

}  // namespace lifeline::workloads
