#pragma once

// An assembled program. It does not depend on the heap.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace vm {

// clang-format off
enum class Op : uint8_t {
  kMove, kAdd, kSubtract, kMultiply, kDivide, kRemainder,
  kJump, kJumpIfEqual, kJumpIfNotEqual, kJumpIfLess, kJumpIfNotLess,
  kCall, kSend, kApply, kReturn,
  kNew, kClosure, kGet, kPut,
  kNewRefs, kNewInts, kLength, kLoad, kStore,
  kLiteral, kDigits, kConcat, kCompare, kChars, kPrint,
  kSpawn, kJoin, kLock, kUnlock, kWait, kNotify, kCollect,
};
// clang-format on

// The index of a register, of an instruction, or of an entry in one of Program's tables. References
// and integers have separate registers, so the collector finds exactly the references without tags.
struct Operand {
  uint32_t index = 0;
  bool ref = false;
};

struct Instruction {
  Op op;
  int line;
  Operand a, b, c;
  std::vector<Operand> arguments;
};

struct Function {
  std::string name;
  std::vector<Operand> parameters;
  uint32_t ref_count = 1;     // Register 0 is always null.
  std::vector<int64_t> ints;  // The integer registers' initial values. Each literal has a register.
  std::vector<Instruction> code;
};

struct Field {
  std::string name;
  bool ref;
  uint32_t owner;
};

struct Class {
  std::string name;
  std::optional<uint32_t> super = {};  // An index lower than that of this class.
  std::vector<uint32_t> fields = {};   // Without inherited ones.
  // Maps a name's index in Program::strings to a function's index, without inherited methods.
  std::map<uint32_t, uint32_t> methods = {};
  // Set only for the class of a closure, whose fields hold the captured values.
  std::optional<uint32_t> body = {};
};

struct Program {
  std::string path;
  std::vector<Function> functions;
  std::vector<Class> classes;
  std::vector<Field> fields;
  std::vector<std::string> strings;
  uint32_t main = 0;
};

}  // namespace vm
