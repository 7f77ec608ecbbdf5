// The reference registers are root slots, so the collector updates them in place. A Ref that was
// read from a register must not be used after a safepoint: an allocation, a poll or a call.

#include <lifeline/locks.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "machine.h"

namespace vm {
namespace {

using lifeline::Error;
using lifeline::Ref;
using RefField = lifeline::Field<Ref>;
using IntField = lifeline::Field<int64_t>;

constexpr int kMaxCallDepth = 4000;

// A value that is being copied between registers. It is not a root, and must not cross a safepoint.
struct Value {
  Value(int64_t number) : bits(number), ref(false) {}
  Value(Ref object) : bits(static_cast<int64_t>(object)), ref(true) {}
  Value(lifeline::Unrooted&& object) : Value(std::move(object).raw()) {}

  Ref object() const { return static_cast<Ref>(bits); }

  int64_t bits;
  bool ref;
};

class Frame {
 public:
  Frame(lifeline::MutatorBase& mutator, const Function& function)
      : scope_(mutator), refs_(scope_.Slots(function.ref_count)), ints_(function.ints) {}

  Value operator[](Operand operand) const {
    return operand.ref ? Value(refs_[operand.index]) : Value(ints_[operand.index]);
  }
  int64_t GetInt(Operand operand) const { return ints_[operand.index]; }
  Ref GetObject(Operand operand) const {
    if (refs_[operand.index] == Ref::kNull) throw Error("null has no fields, elements or methods");
    return refs_[operand.index];
  }
  lifeline::Handle GetHandle(Operand operand) const {
    return lifeline::Handle(refs_[operand.index]);
  }
  void Set(Operand operand, Value value) {
    if (operand.ref != value.ref)
      throw Error("a reference and an integer are mixed up; check $ and %");
    if (operand.ref) refs_[operand.index] = value.object();
    if (!operand.ref) ints_[operand.index] = value.bits;
  }

 private:
  lifeline::HandleScope scope_;
  std::span<Ref> refs_;
  std::vector<int64_t> ints_;
};

// Integers wrap around.
int64_t Calculate(Op op, int64_t left, int64_t right) {
  const auto bits = static_cast<uint64_t>(left);
  if (op == Op::kAdd) return bits + right;
  if (op == Op::kSubtract) return bits - right;
  if (op == Op::kMultiply) return bits * right;
  if (right == 0) throw Error("division by zero");
  if (right == -1) return op == Op::kDivide ? -bits : 0;
  return op == Op::kDivide ? left / right : left % right;
}

bool IsJumpTaken(Op op, int64_t left, int64_t right) {
  if (op == Op::kJumpIfEqual) return left == right;
  if (op == Op::kJumpIfNotEqual) return left != right;
  if (op == Op::kJumpIfLess) return left < right;
  return left >= right;
}

// The instructions for strings and threads. They need no barrier, so they are compiled only once.
class Services {
 public:
  Services(Machine& machine, lifeline::MutatorBase& mutator)
      : machine_(machine), mutator_(mutator) {}

  std::u16string ReadText(Ref string) const {
    if (machine_.heap.Describe(mutator_.ClassWord(string)).kind != lifeline::ClassKind::kString) {
      throw Error("this is not a string");
    }
    return mutator_.ReadString(string);
  }

  void Execute(const Instruction& instruction, Frame& frame) {
    switch (instruction.op) {
      case Op::kLiteral:
        return frame.Set(instruction.a,
                         mutator_.NewString(machine_.program.strings[instruction.b.index]));
      case Op::kDigits:
        return frame.Set(instruction.a,
                         mutator_.NewString(std::to_string(frame.GetInt(instruction.b))));
      case Op::kConcat:
        return frame.Set(instruction.a,
                         mutator_.NewString(ReadText(frame.GetObject(instruction.b)) +
                                            ReadText(frame.GetObject(instruction.c))));
      case Op::kCompare:
        return frame.Set(instruction.a, ReadText(frame.GetObject(instruction.b))
                                            .compare(ReadText(frame.GetObject(instruction.c))));
      case Op::kPrint:
        // std::filesystem::path is the only standard UTF-16 to UTF-8 conversion that is not
        // deprecated.
        return Print(instruction.a.ref
                         ? std::filesystem::path(ReadText(frame.GetObject(instruction.a))).string()
                         : std::to_string(frame.GetInt(instruction.a)));
      case Op::kSpawn:
        return frame.Set(instruction.a,
                         machine_.Spawn(mutator_.NewGlobal(frame.GetObject(instruction.b))));
      case Op::kJoin:
        return frame.Set(instruction.a, Join(frame.GetInt(instruction.b)));
      case Op::kLock:
        return MonitorEnter(mutator_, frame.GetHandle(instruction.a));
      case Op::kUnlock:
        return MonitorExit(mutator_, frame.GetHandle(instruction.a));
      case Op::kWait:
        MonitorWait(mutator_, frame.GetHandle(instruction.a));
        return;
      case Op::kNotify:
        return MonitorNotifyAll(mutator_, frame.GetHandle(instruction.a));
      default:
        return mutator_.Collect();
    }
  }

 private:
  // Print and Join can block, so they run in a NativeRegion, where they do not delay a collection.
  void Print(const std::string& line) {
    const lifeline::NativeRegion native(mutator_);
    std::puts(line.c_str());
  }
  int64_t Join(int64_t thread) {
    const lifeline::NativeRegion native(mutator_);
    return machine_.Join(thread);
  }

  Machine& machine_;
  lifeline::MutatorBase& mutator_;
};

// Heap::Run instantiates this class for each barrier, so that no instruction tests which is in use.
template <typename Mutator>
class Interpreter {
 public:
  Interpreter(Machine& machine, Mutator& mutator)
      : machine_(machine), program_(machine.program), mutator_(mutator) {}

  int64_t Start(lifeline::Global closure) {
    try {
      const uint32_t function = closure ? PassCaptured(closure.raw()) : program_.main;
      closure = {};
      const Value result = Call(program_.functions[function]);
      if (result.ref) throw Error("a thread's result must be an integer");
      return result.bits;
    } catch (const std::exception& error) {
      // Unwinding would wait for the other threads, which may be waiting for this one.
      std::fflush(stdout);
      std::fprintf(stderr, "vm: %s:%d: %s\n", program_.path.c_str(), line_, error.what());
      std::_Exit(EXIT_FAILURE);
    }
  }

 private:
  // Takes its arguments from pending_arguments_.
  Value Call(const Function& function) {
    if (++depth_ > kMaxCallDepth) throw Error("calls are nested more than 4000 deep");
    if (pending_arguments_.size() != function.parameters.size()) {
      throw Error(function.name + " takes " + std::to_string(function.parameters.size()) +
                  " arguments, not " + std::to_string(pending_arguments_.size()));
    }
    Frame frame(mutator_, function);
    for (size_t i = 0; i < pending_arguments_.size(); ++i)
      frame.Set(function.parameters[i], pending_arguments_[i]);
    pending_arguments_.clear();
    mutator_.Poll();
    const Value result = Run(function.code, frame);
    --depth_;
    return result;
  }

  Value Run(std::span<const Instruction> code, Frame& frame) {
    for (size_t next = 0; next < code.size();) {
      const Instruction& instruction = code[next++];
      line_ = instruction.line;
      if (instruction.op == Op::kReturn) return frame[instruction.a];
      if (instruction.op == Op::kMove) {
        frame.Set(instruction.a, frame[instruction.b]);
      } else if (instruction.op <= Op::kRemainder) {
        frame.Set(instruction.a, Calculate(instruction.op, frame.GetInt(instruction.b),
                                           frame.GetInt(instruction.c)));
      } else if (instruction.op <= Op::kJumpIfNotLess) {
        if (instruction.op != Op::kJump &&
            !IsJumpTaken(instruction.op, frame[instruction.b].bits, frame[instruction.c].bits))
          continue;
        if (instruction.a.index < next) mutator_.Poll();  // Every loop has a backward jump.
        next = instruction.a.index;
      } else if (instruction.op <= Op::kApply) {
        Invoke(instruction, frame);
      } else {
        ExecuteHeapInstruction(instruction, frame);
      }
    }
    return 0;
  }

  void Invoke(const Instruction& instruction, Frame& frame) {
    const uint32_t function =
        instruction.op == Op::kCall ? instruction.b.index
        : instruction.op == Op::kSend
            ? PassReceiver(frame.GetObject(instruction.b), instruction.c.index)
            : PassCaptured(frame.GetObject(instruction.b));
    for (const Operand argument : instruction.arguments)
      pending_arguments_.push_back(frame[argument]);
    const Value result = Call(program_.functions[function]);
    line_ = instruction.line;
    frame.Set(instruction.a, result);
  }

  // PassReceiver and PassCaptured push the implicit arguments, and return the function to call.
  uint32_t PassReceiver(Ref object, uint32_t name) {
    pending_arguments_.emplace_back(object);
    for (const Class* type = ClassOf(object); type != nullptr; type = machine_.SuperOf(*type)) {
      if (const auto found = type->methods.find(name); found != type->methods.end()) {
        return found->second;
      }
    }
    throw Error("this object has no method '" + program_.strings[name] + "'");
  }
  uint32_t PassCaptured(Ref closure) {
    const Class* const type = ClassOf(closure);
    if (type == nullptr || !type->body) throw Error("this is not a closure");
    for (const uint32_t field : type->fields) pending_arguments_.push_back(Get(closure, field));
    return *type->body;
  }

  void ExecuteHeapInstruction(const Instruction& instruction, Frame& frame) {
    switch (instruction.op) {
      case Op::kNew:
      case Op::kClosure: {
        const Ref object = mutator_.New(machine_.classes[instruction.b.index]).raw();
        for (size_t i = 0; i < instruction.arguments.size(); ++i) {
          Put(object, program_.classes[instruction.b.index].fields[i],
              frame[instruction.arguments[i]]);
        }
        return frame.Set(instruction.a, object);
      }
      case Op::kGet:
        return frame.Set(instruction.a, Get(frame.GetObject(instruction.b), instruction.c.index));
      case Op::kPut:
        return Put(frame.GetObject(instruction.a), instruction.b.index, frame[instruction.c]);
      case Op::kNewRefs:
      case Op::kNewInts:
        if (frame.GetInt(instruction.b) < 0) throw Error("an array's length cannot be negative");
        return frame.Set(instruction.a,
                         mutator_.NewArray(GetArrayClass(instruction.op == Op::kNewRefs),
                                           frame.GetInt(instruction.b)));
      case Op::kLength:
        return frame.Set(instruction.a, Length(frame.GetObject(instruction.b)));
      case Op::kLoad:
        return frame.Set(instruction.a, Load(frame.GetObject(instruction.b),
                                             frame.GetInt(instruction.c), instruction.a.ref));
      case Op::kStore:
        return Store(frame.GetObject(instruction.a), frame.GetInt(instruction.b),
                     frame[instruction.c]);
      case Op::kChars: {
        const std::u16string text =
            Services(machine_, mutator_).ReadText(frame.GetObject(instruction.b));
        const Ref array = mutator_.NewArray(machine_.ints, text.size()).raw();
        std::copy(text.begin(), text.end(), GetIntElements(array).begin());
        return frame.Set(instruction.a, array);
      }
      default:
        return Services(machine_, mutator_).Execute(instruction, frame);
    }
  }

  const Class* ClassOf(Ref object) const { return machine_.ClassOf(mutator_.ClassWord(object)); }

  uint32_t GetFieldOffset(Ref object, uint32_t field) const {
    const uint32_t owner = program_.fields[field].owner;
    if (mutator_.ClassWord(object) != machine_.classes[owner].word) {
      const Class* type = ClassOf(object);
      while (type != nullptr && type != &program_.classes[owner]) type = machine_.SuperOf(*type);
      if (type == nullptr) throw Error("this object is no " + program_.classes[owner].name);
    }
    return machine_.offsets[field];
  }

  Value Get(Ref object, uint32_t field) {
    const uint32_t offset = GetFieldOffset(object, field);
    if (program_.fields[field].ref) return mutator_.Load(object, RefField{offset});
    return mutator_.Load(object, IntField{offset});
  }

  void Put(Ref object, uint32_t field, Value value) {
    const uint32_t offset = GetFieldOffset(object, field);
    if (value.ref) return mutator_.Store(object, RefField{offset}, value.object());
    mutator_.Store(object, IntField{offset}, value.bits);
  }

  lifeline::ArrayClass GetArrayClass(bool refs) const {
    return refs ? machine_.refs : machine_.ints;
  }
  std::span<int64_t> GetIntElements(Ref array) const {
    return mutator_.template Elements<int64_t>(array);
  }

  int64_t Length(Ref array) const {
    const uint32_t word = mutator_.ClassWord(array);
    if (word != machine_.refs.word && word != machine_.ints.word) throw Error("this is no array");
    return mutator_.Length(array);
  }

  void CheckElement(Ref array, int64_t index, bool ref) const {
    if (mutator_.ClassWord(array) != GetArrayClass(ref).word) {
      throw Error(ref ? "this is no array of references" : "this is no array of integers");
    }
    if (index < 0 || index >= mutator_.Length(array)) {
      throw Error("index " + std::to_string(index) + " is outside an array of length " +
                  std::to_string(mutator_.Length(array)));
    }
  }

  Value Load(Ref array, int64_t index, bool ref) {
    CheckElement(array, index, ref);
    return ref ? Value(mutator_.LoadElement(array, index)) : Value(GetIntElements(array)[index]);
  }

  void Store(Ref array, int64_t index, Value value) {
    CheckElement(array, index, value.ref);
    if (value.ref) return mutator_.StoreElement(array, index, value.object());
    GetIntElements(array)[index] = value.bits;
  }

  Machine& machine_;
  const Program& program_;
  Mutator& mutator_;
  std::vector<Value> pending_arguments_;
  int depth_ = 0;
  int line_ = 0;
};

}  // namespace

int64_t Interpret(Machine& machine, lifeline::Global closure) {
  return machine.heap.Run(
      [&](auto& mutator) { return Interpreter(machine, mutator).Start(std::move(closure)); });
}

}  // namespace vm
