#pragma once

// The definitions that the kernel headers of Debian 12 or Android 11 lack, and UFFDIO_MOVEV from
// kernel-patches/.

#include <linux/userfaultfd.h>
#include <sys/ioctl.h>

#include <cstddef>
#include <cstdint>

namespace lifeline::os {

inline constexpr int kUffdUserModeOnly = 1;

struct UffdioMove {
  uint64_t dst;
  uint64_t src;
  uint64_t len;
  uint64_t mode;
  int64_t move;
};

// An ioctl's number is also the bit of uffdio_register.ioctls that announces it.
inline constexpr unsigned kUffdioMoveNumber = 0x05;
inline constexpr unsigned long kUffdioMove = _IOWR(UFFDIO, kUffdioMoveNumber, UffdioMove);
inline constexpr uint64_t kUffdFeatureMove = uint64_t{1} << 16;
inline constexpr uint64_t kUffdioMoveModeDontWake = 1;
// GKI 6.1 and 6.6 accept this mode bit to confirm that they have the backported fixes of
// UFFDIO_MOVE. It does not change the move. Any other kernel rejects it with EINVAL.
inline constexpr uint64_t kUffdioMoveModeConfirmFixed = uint64_t{1} << 61;

struct UffdioMovev {
  uint64_t ranges;  // The address of an array of (destination, source, length), 64 bits each.
  uint64_t nr_ranges;
  uint64_t mode;  // The same bits as for UFFDIO_MOVE.
  uint64_t moved;
  uint64_t copied;
};

inline constexpr unsigned kUffdioMovevNumber = 0x30;
inline constexpr unsigned long kUffdioMovev = _IOWR(UFFDIO, kUffdioMovevNumber, UffdioMovev);
inline constexpr size_t kUffdioMovevMaxRanges = 1024;

}  // namespace lifeline::os
