#pragma once

// The constants of the HPROF heap dump format.

#include <cstdint>
#include <string_view>

#include "lifeline/class_layout.h"

namespace lifeline::hprof {

inline constexpr std::string_view kMagic = "JAVA PROFILE 1.0.";

enum class Record : uint8_t {
  kString = 0x01,
  kLoadClass = 0x02,
  kStackTrace = 0x05,
  kHeapDump = 0x0c,
  kHeapDumpSegment = 0x1c,
  kHeapDumpEnd = 0x2c,
};

// The tags of a heap dump's sub-records. Those from 0x89 to 0xfe are Android extensions.
enum class Item : uint8_t {
  kRootJniGlobal = 0x01,
  kRootJniLocal = 0x02,
  kRootJavaFrame = 0x03,
  kRootNativeStack = 0x04,
  kRootStickyClass = 0x05,
  kRootThreadBlock = 0x06,
  kRootMonitorUsed = 0x07,
  kRootThreadObject = 0x08,
  kClass = 0x20,
  kInstance = 0x21,
  kObjectArray = 0x22,
  kPrimitiveArray = 0x23,
  kRootInternedString = 0x89,
  kRootFinalizing = 0x8a,
  kRootDebugger = 0x8b,
  kRootReferenceCleanup = 0x8c,
  kRootVmInternal = 0x8d,
  kRootJniMonitor = 0x8e,
  kUnreachable = 0x90,
  kPrimitiveArrayNoData = 0xc3,
  kHeapInfo = 0xfe,
  kRootUnknown = 0xff,
};

enum class Type : uint8_t {
  kObject = 2,
  kBoolean = 4,
  kChar = 5,
  kFloat = 6,
  kDouble = 7,
  kByte = 8,
  kShort = 9,
  kInt = 10,
  kLong = 11,
};

// The primitive type codes, 4 to 11, have the sizes 1, 2, 4, 8, 1, 2, 4 and 8.
constexpr uint32_t SizeOf(Type type, uint32_t id_size) {
  return type == Type::kObject ? id_size : 1U << (static_cast<uint8_t>(type) % 4);
}

constexpr std::string_view NameOf(Type type) {
  constexpr std::string_view kNames[] = {"boolean", "char",  "float", "double",
                                         "byte",    "short", "int",   "long"};
  return type == Type::kObject ? "reference" : kNames[static_cast<uint8_t>(type) - 4];
}

constexpr FieldType FieldTypeOf(Type type) {
  using enum FieldType;
  constexpr FieldType kTypes[] = {kBoolean, kChar, kFloat, kDouble, kByte, kShort, kInt, kLong};
  return type == Type::kObject ? kReference : kTypes[static_cast<uint8_t>(type) - 4];
}

constexpr Type TypeOf(FieldType field) {
  for (auto type = uint8_t(Type::kBoolean); type <= uint8_t(Type::kLong); ++type) {
    if (FieldTypeOf(Type{type}) == field) return Type{type};
  }
  return Type::kObject;
}

}  // namespace lifeline::hprof
