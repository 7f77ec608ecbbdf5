#pragma once

#include <cstddef>
#include <cstdint>

namespace lifeline::trace {

// A trace is a register program. It operates on at most kMaxSlots slots, which are its only roots.
// All slots are initially null, and slot 0 is always null.
inline constexpr uint32_t kMaxSlots = 16384;
inline constexpr uint16_t kNullSlot = 0;
inline constexpr uint32_t kMaxOperand = 0x7fffffff;
inline constexpr uint32_t kMaxBlockEvents = 65536;

// The numeric values are part of the file format. A field index counts only reference fields: those
// of the superclass come first, and those of each class are in class table order.
enum class Op : uint8_t {
  kNewObject = 0,      // slot[a] = new instance of class b
  kNewArray = 1,       // slot[a] = new array of class b, with `operand` elements
  kNewString = 2,      // slot[a] = new string of class b, with `operand` 1-byte characters
  kNewWideString = 3,  // slot[a] = new string of class b, with `operand` 2-byte characters
  kLoadField = 4,      // slot[a] = reference field `operand` of slot[b]
  kLoadElement = 5,    // slot[a] = slot[b][operand]
  kStoreField = 6,     // reference field `operand` of slot[b] = slot[a]
  kStoreElement = 7,   // slot[b][operand] = slot[a]
  kRead = 8,           // the program read from slot[b], an object of any kind
  kReadElement = 9,    // the program read slot[b][operand], an array of any element type
  kClear = 10,         // slot[a] = null
};

struct Event {
  Op op;
  uint16_t a;
  uint16_t b;
  uint32_t operand;

  bool operator==(const Event&) const = default;
};

// The point in the recording that is reached after the last event of a block. The numeric values
// are part of the file format.
enum class Mark : uint32_t {
  kNone = 0,
  kStartingHeap = 1,  // The heap that existed when recording began has been built.
  kSnapshot = 2,      // The recorder measured the live heap here.
};

// A view of up to kMaxBlockEvents events, valid until the next call to Reader::Next().
//
// The reader has validated everything that does not depend on the heap: the op is known, slots are
// below the header's slot count, slot 0 is not written, the class exists and matches the op, and
// the operand is at most kMaxOperand. The code that executes the events must still check that
// slot[b] is not null, is of the right kind, and has the field or element.
struct Block {
  Event operator[](size_t i) const { return {ops[i], a[i], b[i], operands[i]}; }

  size_t size = 0;
  const Op* ops = nullptr;
  const uint16_t* a = nullptr;
  const uint16_t* b = nullptr;
  const uint32_t* operands = nullptr;
  Mark mark = Mark::kNone;
  // At a mark, the live bytes of the recorded program, in ART's object sizes.
  uint64_t live_bytes = 0;
};

}  // namespace lifeline::trace
