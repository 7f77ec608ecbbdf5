#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/heap/base/extent.h"
#include "runtime/os/mapping.h"

namespace lifeline {

// The address ranges that 32-bit references can name, as offsets from the heap's base:
//
//   | null page | class layouts | moving space | non-moving space | large object space |
//
// Each space has more addresses than the heap limit lets it use, so that an allocation rarely fails
// only because no run of free addresses is long enough.
struct AddressLayout {
  Extent class_layouts;
  Extent moving;
  Extent non_moving;
  Extent large;
};

// Sizes the spaces for `heap_limit` bytes. Under a tight RLIMIT_AS it makes them smaller.
AddressLayout ComputeAddressLayout(uint64_t heap_limit);

// An AddressLayout at its address in the process. It converts offsets to pointers.
class HeapReservation {
 public:
  // The caller keeps `layout` mapped at `base`.
  HeapReservation(const AddressLayout& layout, std::byte* base)
      : page_bytes_(os::GetPageSize()), layout_(layout), base_(base) {}

  std::byte* base() const { return base_; }
  uint32_t size() const { return layout_.large.end; }
  uint32_t page_bytes() const { return page_bytes_; }

  Extent class_layouts() const { return layout_.class_layouts; }
  Extent moving() const { return layout_.moving; }
  Extent non_moving() const { return layout_.non_moving; }
  Extent large() const { return layout_.large; }

  template <typename T>
  T* At(Offset offset) const {
    return reinterpret_cast<T*>(base_ + offset);
  }
  os::Bytes GetBytes(Extent extent) const { return {base_ + extent.begin, extent.size()}; }
  Offset GetPageStart(Offset offset) const { return offset & ~(page_bytes_ - 1); }

 private:
  uint32_t page_bytes_;
  AddressLayout layout_;
  std::byte* base_;
};

}  // namespace lifeline
