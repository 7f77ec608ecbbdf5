#pragma once

#include <array>
#include <span>
#include <type_traits>

#include "lifeline/heap.h"
#include "tools/inputs/workloads/workload_classes.h"

namespace lifeline::workloads {

// The workloads' classes, as defined in one heap.
struct DefinedClasses {
  static DefinedClasses Define(Heap& heap);

  std::array<uint32_t, kWorkloadClasses.size()> class_words;  // Indexed by ClassId.
  ArrayClass bytes;
  ArrayClass ints;
  ArrayClass doubles;
  ArrayClass references;
};

// The allocation and field access operations that the workloads use. They take it as the template
// parameter `Runtime`, and experiments/peers/boehm.cc implements the same interface over Boehm's
// collector. Like compiled code, a workload keeps references in local variables and spills them to
// a frame of root slots across safepoints. Every allocation is a safepoint.
template <typename Mutator>
class WorkloadRuntime {
 public:
  using Ref = lifeline::Ref;

  WorkloadRuntime(Mutator& mutator, const DefinedClasses& classes)
      : mutator_(mutator), classes_(classes), scope_(mutator) {}

  // Returns `slot_count` root slots. They are initially null, and live as long as this object.
  std::span<Ref> AllocateFrame(size_t slot_count) { return scope_.Slots(slot_count); }
  [[gnu::always_inline]] void Poll() { mutator_.Poll(); }

  template <ClassId kClass>
  [[gnu::always_inline]] Ref New() {
    return mutator_
        .New({classes_.class_words[static_cast<size_t>(kClass)], GetInstanceBytes(kClass)})
        .raw();
  }
  [[gnu::always_inline]] Ref Load(Ref object, uint32_t index) {
    return mutator_.Load(object, Field<Ref>{GetReferenceOffset(index)}).raw();
  }
  [[gnu::always_inline]] void Store(Ref object, uint32_t index, Ref value) {
    mutator_.Store(object, Field<Ref>{GetReferenceOffset(index)}, value);
  }
  template <ClassId kClass>
  [[gnu::always_inline]] int64_t& GetLongField(Ref object) {
    return *reinterpret_cast<int64_t*>(mutator_.Address(object) + GetLongFieldOffset(kClass));
  }

  // T is char, int32_t, double or Ref.
  template <typename T>
  [[gnu::always_inline]] Ref NewArray(uint64_t length) {
    const ArrayClass& type = std::is_same_v<T, Ref> ? classes_.references
                             : sizeof(T) == 1       ? classes_.bytes
                             : sizeof(T) == 4       ? classes_.ints
                                                    : classes_.doubles;
    return mutator_.NewArray({type.word, sizeof(T), !std::is_same_v<T, Ref>}, length).raw();
  }
  template <typename T>
  T* GetElements(Ref array) {
    return mutator_.template Elements<T>(array).data();
  }
  [[gnu::always_inline]] Ref LoadElement(Ref array, uint32_t index) {
    return mutator_.LoadElement(array, index).raw();
  }
  [[gnu::always_inline]] void StoreElement(Ref array, uint32_t index, Ref value) {
    mutator_.StoreElement(array, index, value);
  }

  Ref NewString(uint32_t length) { return mutator_.NewBlankString(length, true).raw(); }
  char* GetCharacters(Ref text) {
    return reinterpret_cast<char*>(mutator_.Address(text) + kStringDataOffset);
  }

  Mutator& mutator() { return mutator_; }

 private:
  Mutator& mutator_;
  const DefinedClasses classes_;
  HandleScope scope_;
};

}  // namespace lifeline::workloads
