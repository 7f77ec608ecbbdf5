#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>
#include <vector>

#include "lifeline/classes.h"

namespace lifeline {

class NativeHeap;

namespace detail {

// Calls `visit(offset, target)` for each reference field or element of the object at `address`.
void ForEachReference(const ClassInfo& type, const std::byte* address, auto&& visit) {
  const auto read_word = [address](uint32_t offset) {
    uint32_t word = 0;
    std::memcpy(&word, address + offset, sizeof word);
    return word;
  };
  for (const uint32_t offset : type.references) visit(offset, Ref{read_word(offset)});
  if (type.kind == ClassKind::kArray && type.element == FieldType::kReference) {
    const uint32_t length = read_word(kLengthOffset);
    for (uint32_t i = 0; i < length; ++i) {
      const uint32_t offset = ArrayDataOffset(sizeof(Ref)) + i * sizeof(Ref);
      visit(offset, Ref{read_word(offset)});
    }
  }
}

}  // namespace detail

// A read-only view of a stopped heap, valid inside Mutator::Inspect. It works from each class's
// ClassInfo and shares no traversal code with the collectors, so it can verify them.
class HeapView {
 public:
  explicit HeapView(NativeHeap& heap) : heap_(heap) {}

  // Returns the non-null roots: each thread's handles, oldest first, and then the globals.
  std::vector<Ref> Roots() const;
  // Calls `visit` once for each reachable object. Throws Error if a reference points to no object.
  void ForEachReachable(const std::function<void(Ref)>& visit) const;

  // Returns the classes in the order of their definition.
  std::vector<const ClassInfo*> Classes() const;

  const ClassInfo& ClassOf(Ref object) const;
  // Returns the whole object, including its header and padding.
  std::span<const std::byte> Bytes(Ref object) const;
  // Returns the number of elements of an array, or of characters of a string.
  uint32_t Length(Ref object) const;
  // Calls `visit(offset, target)` for each reference field or element, null ones too.
  void ForEachReference(Ref object, auto&& visit) const {
    detail::ForEachReference(ClassOf(object), Address(object), visit);
  }

 private:
  const std::byte* Address(Ref object) const;

  NativeHeap& heap_;
};

}  // namespace lifeline
