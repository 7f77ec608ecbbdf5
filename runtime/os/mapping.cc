#include "runtime/os/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "lifeline/byte_size.h"
#include "lifeline/error.h"
#include "lifeline/round_up.h"
#include "runtime/os/check.h"
#include "runtime/os/pages.h"

namespace lifeline::os {
namespace {

// Older C libraries do not define these.
constexpr int kRemapDontUnmap = 4;   // MREMAP_DONTUNMAP, of Linux 5.7.
constexpr int kPopulateWrite = 23;   // MADV_POPULATE_WRITE, of Linux 5.14.
constexpr int kDontNeedLocked = 24;  // MADV_DONTNEED_LOCKED, of Linux 5.18.

bool AdviseDontNeed(Bytes pages) {
  if (madvise(pages.data(), pages.size(), MADV_DONTNEED) == 0) return true;
  // MADV_DONTNEED fails with EINVAL on pages that mlockall has locked.
  return errno == EINVAL && madvise(pages.data(), pages.size(), kDontNeedLocked) == 0;
}

}  // namespace

size_t GetPageSize() {
  static const size_t size = sysconf(_SC_PAGESIZE);
  return size;
}

size_t GetPageTableSpan(size_t page_bytes) { return page_bytes / sizeof(uint64_t) * page_bytes; }

bool IsPageAligned(Bytes bytes) {
  return (reinterpret_cast<uintptr_t>(bytes.data()) | bytes.size()) % GetPageSize() == 0;
}

Mapping::Mapping(size_t bytes, const char* purpose, size_t alignment) {
  bytes = RoundUp(std::max<size_t>(bytes, 1), GetPageSize());
  const size_t padding = RoundUp(alignment, GetPageSize()) - GetPageSize();
  std::byte* const mapped = MapZeros(nullptr, bytes + padding, 0);
  if (mapped == nullptr) {
    const int error = errno;
    throw Error("cannot reserve " + FormatByteSize(bytes) + " of address space for " + purpose +
                ": " + std::strerror(error) + "; lower the heap limit, or raise " +
                (error == EAGAIN ? "ulimit -l" : "ulimit -v or vm.max_map_count"));
  }
  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t head = RoundUp(address, alignment) - address;
  bytes_ = {mapped + head, bytes};
  if (head != 0) munmap(mapped, head);
  if (head != padding) munmap(bytes_.data() + bytes, padding - head);
}

Mapping::~Mapping() { munmap(bytes_.data(), bytes_.size()); }

void Mapping::Reset() {
  if (MapZeros(bytes_.data(), bytes_.size(), MAP_FIXED) != nullptr) return;
  ReleasePages(bytes_);
}

bool ReleasePages(Bytes pages) {
  DCHECK(IsPageAligned(pages));
  if (AdviseDontNeed(pages)) return true;
  std::memset(pages.data(), 0, pages.size());
  return false;
}

void DiscardPages(Bytes bytes) {
  const auto begin = RoundUp(reinterpret_cast<uintptr_t>(bytes.data()), GetPageSize());
  const auto end = reinterpret_cast<uintptr_t>(bytes.data() + bytes.size()) & ~(GetPageSize() - 1);
  if (begin < end) AdviseDontNeed({reinterpret_cast<std::byte*>(begin), end - begin});
}

void DiscardZeroPages(Bytes pages) {
  DCHECK(IsPageAligned(pages));
  const size_t page = GetPageSize();
  // Only resident pages are read, because reading any other would fault it in.
  std::vector<unsigned char> resident(pages.size() / page);
  if (mincore(pages.data(), pages.size(), resident.data()) != 0) return;
  const auto is_resident_zero_page = [&](size_t i) {
    return i < resident.size() && (resident[i] & 1) != 0 && IsZero(pages.subspan(i * page, page));
  };
  for (size_t first = 0, end = 0; first < resident.size(); first = ++end) {
    while (is_resident_zero_page(end)) ++end;
    DiscardPages(pages.subspan(first * page, (end - first) * page));
  }
}

bool SetAccessible(Bytes pages, bool accessible) {
  return mprotect(pages.data(), pages.size(), accessible ? PROT_READ | PROT_WRITE : PROT_NONE) == 0;
}

bool PopulatePages(Bytes pages) { return madvise(pages.data(), pages.size(), kPopulateWrite) == 0; }

bool Remap(Bytes from, std::byte* to) {
  DCHECK(IsPageAligned(from) && IsPageAligned({to, from.size()}));
  // The kernel would silently unlock the source range.
  if (IsLocked(from.data())) return false;
  return mremap(from.data(), from.size(), from.size(),
                MREMAP_MAYMOVE | MREMAP_FIXED | kRemapDontUnmap, to) == to;
}

}  // namespace lifeline::os
