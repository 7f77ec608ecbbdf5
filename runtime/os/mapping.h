#pragma once

#include <cstddef>
#include <span>

namespace lifeline::os {

using Bytes = std::span<std::byte>;

size_t GetPageSize();
// Returns the bytes that one page table maps. mremap is fastest between ranges that are equally
// aligned to it.
size_t GetPageTableSpan(size_t page_bytes = GetPageSize());
// Whether both the address and the size of `bytes` are multiples of the page size.
bool IsPageAligned(Bytes bytes);

// Private, zeroed memory that is not resident until it is touched. It is never backed by huge
// pages, because UFFDIO_MOVE must split those, and some kernels loop forever when they cannot.
class Mapping {
 public:
  // If the address space cannot be reserved, throws an Error that names `purpose`.
  Mapping(size_t bytes, const char* purpose, size_t alignment = 1);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return bytes_.data(); }
  Bytes bytes() const { return bytes_; }
  // Restores the initial state: zeroed, not resident, and a single VMA. A Remap into the mapping
  // splits its VMA.
  void Reset();

 private:
  Bytes bytes_;
};

// A zero-initialized array in a Mapping. Only the pages that have been written are resident.
template <typename T>
class LazyArray {
 public:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
  LazyArray(size_t count, const char* purpose) : mapping_(count * sizeof(T), purpose) {}

  T* data() const { return reinterpret_cast<T*>(mapping_.data()); }
  T& operator[](size_t index) const { return data()[index]; }
  Bytes bytes() const { return mapping_.bytes(); }

 private:
  Mapping mapping_;
};

// Releases `pages` to the kernel, so that they read as zeros. If the kernel refuses, zeroes them
// instead and returns false.
bool ReleasePages(Bytes pages);
// Releases the whole pages within `bytes`, whose contents are dead. A refusal is ignored.
void DiscardPages(Bytes bytes);
// Releases the resident pages that contain only zeros. No thread may be writing to `pages`.
void DiscardZeroPages(Bytes pages);
// Makes `pages` readable and writable, or inaccessible. Returns false if the kernel refuses.
bool SetAccessible(Bytes pages, bool accessible);
// Faults `pages` in with one system call. If it returns false, they fault in when they are touched.
bool PopulatePages(Bytes pages);
// Moves the pages of `from` to `to`, and leaves `from` mapped and empty. Returns false on failure.
bool Remap(Bytes from, std::byte* to);

}  // namespace lifeline::os
