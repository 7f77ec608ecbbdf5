

#include "runtime/heap/base/heap_reservation.h"

#include <sys/resource.h>

#include <algorithm>

#include "lifeline/byte_size.h"
#include "lifeline/round_up.h"

namespace lifeline {
namespace {

// The range is the same at every page size, so that class words and boot images are too.
constexpr Extent kClassLayouts = {64 * kKiB, 8 * kMiB};
// Slightly below 4 GiB, so that an offset that is rounded up to a page still fits in 32 bits.
constexpr uint64_t kMaxReservationBytes = 4 * kGiB - 2 * kMiB;
constexpr uint64_t kMaxMovingBytes = 3 * kGiB + 256 * kMiB;
constexpr uint64_t kMaxNonMovingBytes = 64 * kMiB;
constexpr uint64_t kSpaceAlignment = 2 * kMiB;

// With its shadow range and its tables, a heap normally reserves about 10 times `heap_limit`. If
// RLIMIT_AS does not allow that, it makes do with about 6 times.
bool IsAddressSpaceLimited(uint64_t heap_limit) {
  rlimit addresses{};
  return getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur < 12 * heap_limit + kGiB;
}

Extent GetNextRange(Extent previous, uint64_t bytes) {
  const uint64_t end = previous.end + RoundUp(bytes, kSpaceAlignment);
  return {previous.end, static_cast<Offset>(std::min(end, kMaxReservationBytes))};
}

}  // namespace

AddressLayout ComputeAddressLayout(uint64_t heap_limit) {
  const bool is_limited = IsAddressSpaceLimited(heap_limit);
  const Extent moving =
      GetNextRange(kClassLayouts, std::min((is_limited ? 2 : 3) * heap_limit, kMaxMovingBytes));
  const Extent non_moving = GetNextRange(moving, std::min(heap_limit, kMaxNonMovingBytes));
  const Extent large = GetNextRange(non_moving, is_limited ? heap_limit / 2 : 2 * heap_limit);
  return {kClassLayouts, moving, non_moving, large};
}

}  // namespace lifeline
