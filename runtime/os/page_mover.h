#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "runtime/os/mapping.h"
#include "runtime/os/mover_probe.h"
#include "runtime/os/userfaultfd.h"

namespace lifeline::os {

struct MoverCounts {
  std::atomic<uint64_t> move_calls = 0;
  std::atomic<uint64_t> move_ranges = 0;
  std::atomic<uint64_t> pages_moved = 0;
  std::atomic<uint64_t> bytes_copied = 0;
};

// Installs whole pages atomically in ranges that are registered with a userfaultfd. MovePages,
// CopyPages and ZeroPages are async-signal-safe, and many threads may call them concurrently.
class PageMover {
 public:
  using RefusedPageCallback = std::function<void(std::byte* to, std::byte* from)>;

  // The kernel may sleep before it fails a move with EAGAIN. One call of MovePages makes at most
  // this many ioctls that fail so without moving a page, and then refuses its remaining pages.
  static constexpr int kMaxStalledMoves = 16;

  // Selects a mover as SelectMover does. Throws Error if `requested` does not work.
  explicit PageMover(std::optional<MoverKind> requested);

  MoverKind kind() const { return selection_.kind; }
  bool can_move() const { return kind() >= MoverKind::kMove; }
  const std::string& reason() const { return selection_.reason; }
  const MoverCounts& counts() const { return counts_; }
  uint64_t ioctls() const { return uffd_.ioctl_count(); }

  // Makes the missing pages of a range raise SIGBUS and accept MovePages, CopyPages and ZeroPages.
  // Returns false if the kernel refuses, as under a seccomp filter installed after the probe.
  bool RegisterRange(Bytes pages);
  void UnregisterRange(Bytes pages);
  // A userfaultfd that is inherited through fork() writes into the parent, so a child closes it.
  // The next RegisterRange opens another, unless OpenDescriptor has done so.
  void CloseDescriptor();
  void OpenDescriptor();

  // Moves page frames to missing pages. A page that the kernel does not move (it is shared since a
  // fork, pinned, absent or contended) stays at its source and is passed to `on_refused`.
  void MovePages(std::span<const PageRange> ranges, const RefusedPageCallback& on_refused);
  // Fills the missing pages at `to`, and leaves present pages unchanged. The caller must have
  // claimed the pages, so that no other thread fills them.
  void CopyPages(std::byte* to, const std::byte* from, size_t bytes);
  // Fills the missing pages with zeros. Does nothing to a range that is not registered.
  void ZeroPages(Bytes pages);

 private:
  // These two add each ioctl that stalls to `stall_count`.
  void MoveRange(PageRange range, const RefusedPageCallback& on_refused, int& stall_count);
  TransferResult MoveAndCount(std::span<const PageRange> ranges, int& stall_count);
  // Returns an errno value, or 0.
  int CopyToMissingPages(std::byte* to, const std::byte* from, size_t bytes);

  Userfaultfd uffd_;
  const MoverSelection selection_;
  Mapping zeros_;
  MoverCounts counts_;
};

}  // namespace lifeline::os
