#include "runtime/os/pages.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <ctime>

#include "runtime/os/check.h"

namespace lifeline::os {
namespace {

constexpr int kAnonymousMapFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// The C library's msync is a cancellation point, and could terminate a thread that has claimed a
// page.
bool DoesMsyncFailWith(int error, Bytes pages, int flags) {
  return syscall(SYS_msync, pages.data(), pages.size(), flags) != 0 && errno == error;
}

// Returns true after mlockall(MCL_FUTURE).
bool AreNewMappingsLocked() {
  void* const page = mmap(nullptr, GetPageSize(), PROT_NONE, kAnonymousMapFlags, -1, 0);
  if (page == MAP_FAILED) return false;
  const bool locked = IsLocked(static_cast<std::byte*>(page));
  munmap(page, GetPageSize());
  return locked;
}

// Maps zeros at every address of `pages` that has no mapping. msync fails with ENOMEM on those.
void MapUnmappedPages(Bytes pages) {
  if (!DoesMsyncFailWith(ENOMEM, pages, MS_ASYNC)) return;
  const size_t half = pages.size() / GetPageSize() / 2 * GetPageSize();
  if (MapZeros(pages.data(), pages.size(), MAP_FIXED_NOREPLACE) != nullptr || half == 0) return;
  MapUnmappedPages(pages.first(half));
  MapUnmappedPages(pages.subspan(half));
}

}  // namespace

bool IsZero(Bytes bytes) {
  DCHECK(!bytes.empty());
  return bytes[0] == std::byte{0} &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

bool IsLocked(std::byte* page) {
  return DoesMsyncFailWith(EBUSY, {page, GetPageSize()}, MS_ASYNC | MS_INVALIDATE);
}

bool IsAnyResident(Bytes pages) {
  DCHECK(IsPageAligned(pages));
  std::array<unsigned char, 512> resident;
  while (!pages.empty()) {
    const size_t count = std::min(resident.size(), pages.size() / GetPageSize());
    if (mincore(pages.data(), count * GetPageSize(), resident.data()) != 0) return false;
    unsigned char combined_flags = 0;
    for (size_t i = 0; i < count; ++i) combined_flags |= resident[i];
    if ((combined_flags & 1) != 0) return true;
    pages = pages.subspan(count * GetPageSize());
  }
  return false;
}

// mincore cannot distinguish a missing page from a page in swap. Any system call that reads the
// page can, because it fails with EFAULT, and no sandbox forbids futex.
bool IsMissing(std::byte* page) {
  const timespec zero_timeout{};
  return syscall(SYS_futex, page, FUTEX_WAIT_PRIVATE, 1, &zero_timeout, nullptr, 0) != 0 &&
         errno == EFAULT;
}

std::byte* MapZeros(std::byte* address, size_t bytes, int flags) {
  // mlockall would make all of a reservation resident at once, unless it is inaccessible.
  const bool locked = AreNewMappingsLocked();
  void* const mapped = mmap(address, bytes, locked ? PROT_NONE : PROT_READ | PROT_WRITE,
                            kAnonymousMapFlags | flags, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  // This fails harmlessly, with EINVAL, on a kernel without huge pages.
  madvise(mapped, bytes, MADV_NOHUGEPAGE);
  if (locked) {
    mlock2(mapped, bytes, MLOCK_ONFAULT);
    if (!SetAccessible({static_cast<std::byte*>(mapped), bytes}, true)) return nullptr;
  }
  return static_cast<std::byte*>(mapped);
}

bool TransferPages(Bytes from, std::byte* to) {
  if (Remap(from, to)) return true;
  const bool spans_vmas = errno == EFAULT;
  // A failed mremap may have unmapped its destination, and since Linux 6.17 it may have moved the
  // first few VMAs. Their sources read as zeros, so the loop does not overwrite them.
  MapUnmappedPages({to, from.size()});
  for (size_t offset = 0; offset < from.size(); offset += GetPageSize()) {
    const Bytes page = from.subspan(offset, GetPageSize());
    if (!IsZero(page)) std::memcpy(to + offset, page.data(), page.size());
  }
  if (spans_vmas && MapZeros(from.data(), from.size(), MAP_FIXED) != nullptr) return true;
  MapUnmappedPages(from);
  return ReleasePages(from);
}

bool ReplacePages(Bytes pages, const std::byte* from) {
  std::byte* const copy = MapZeros(nullptr, pages.size(), 0);
  if (copy == nullptr) return false;
  std::memcpy(copy, from, pages.size());
  constexpr int kFlags = MREMAP_MAYMOVE | MREMAP_FIXED;
  if (mremap(copy, pages.size(), pages.size(), kFlags, pages.data()) != MAP_FAILED) return true;
  munmap(copy, pages.size());
  return false;
}

void SetInherited(Bytes pages, bool inherited) {
  madvise(pages.data(), pages.size(), inherited ? MADV_DOFORK : MADV_DONTFORK);
}

}  // namespace lifeline::os
