#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/os/mapping.h"

namespace lifeline::os {

// One run of pages to move. All three fields are multiples of the page size.
struct PageRange {
  std::byte* to;
  std::byte* from;
  size_t bytes;
};

// The result of a copy or a move. After an error, the kernel may have transferred more than
// `bytes`.
struct TransferResult {
  size_t bytes;
  int error;  // An errno value, or 0.
};

// A userfaultfd that raises SIGBUS in the faulting thread. Each method that takes pages makes one
// ioctl, and is async-signal-safe.
class Userfaultfd {
 public:
  Userfaultfd() = default;
  Userfaultfd(const Userfaultfd&) = delete;
  Userfaultfd& operator=(const Userfaultfd&) = delete;
  ~Userfaultfd() { Close(); }

  // Opens the descriptor, unless it is open. Returns an errno value, or 0.
  int Open();
  // Closing unregisters every range, unless another process has the descriptor open too.
  void Close();

  // Whether the kernel announces UFFDIO_MOVE and UFFDIO_MOVEV. Both are known once a range has been
  // registered. Trying an ioctl instead could make a seccomp filter kill the process.
  bool has_move() const { return has_move_; }
  bool has_move_vector() const { return has_move_vector_; }
  uint64_t ioctl_count() const { return ioctl_count_; }

  // These return an errno value, or 0.
  int Register(Bytes pages);
  int Unregister(Bytes pages);

  TransferResult Copy(std::byte* to, const std::byte* from, size_t bytes);
  // `extra_mode` is added to the mode bits of UFFDIO_MOVE.
  TransferResult Move(const PageRange& range, uint64_t extra_mode = 0);
  // Takes up to kUffdioMovevMaxRanges ranges. The byte count of its result is exact, and is the sum
  // over all ranges.
  TransferResult MoveVector(std::span<const PageRange> ranges);

 private:
  int CallIoctl(unsigned long request, void* argument);

  std::atomic<int> fd_ = -1;
  std::atomic<bool> has_move_ = false;
  std::atomic<bool> has_move_vector_ = false;
  std::atomic<uint64_t> ioctl_count_ = 0;
};

}  // namespace lifeline::os
