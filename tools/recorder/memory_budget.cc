#include "tools/recorder/memory_budget.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "lifeline/byte_size.h"

namespace lifeline::recorder {
namespace {

// Compressed oops cannot address a larger heap.
constexpr uint64_t kMaxHeapBytes = 31 * kGiB;
// The resident memory and the address space that the two JVMs and the agent need in addition to the
// Java heap.
constexpr uint64_t kResidentOverheadBytes = 512 * kMiB;
constexpr uint64_t kAddressSpaceOverheadBytes = 2 * kGiB;

uint64_t SubtractSaturating(uint64_t bytes, uint64_t subtrahend) {
  return bytes - std::min(bytes, subtrahend);
}

// Returns the number that follows the token `key` in the file or, if `key` is empty, the number at
// the start of the file.
std::optional<uint64_t> ReadNumber(const std::filesystem::path& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string token; token != key && file >> token;) {
  }
  uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// Returns the smallest unused memory allowance of this process's cgroup and its ancestors.
uint64_t GetCgroupAvailableBytes() {
  uint64_t usable_bytes = UINT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_cgroup_v2 = line.starts_with("0::");
    if (!is_cgroup_v2 && !line.contains(":memory:")) continue;
    const std::filesystem::path root = is_cgroup_v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.find(":/") + 2);;
         group = group.parent_path()) {
      const auto limit =
          ReadNumber(root / group / (is_cgroup_v2 ? "memory.max" : "memory.limit_in_bytes"));
      const auto used =
          ReadNumber(root / group / "memory.stat", is_cgroup_v2 ? "anon" : "total_rss");
      if (limit)
        usable_bytes = std::min(usable_bytes, SubtractSaturating(*limit, used.value_or(0)));
      if (!group.has_relative_path()) break;
    }
  }
  return usable_bytes;
}

}  // namespace

uint64_t ComputeMaxHeapBytes() {
  const uint64_t available =
      ReadNumber("/proc/meminfo", "MemAvailable:").value_or(UINT64_MAX / kKiB) * kKiB;
  rlimit address_space_limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space_limit);
  const uint64_t usable_bytes = std::min(
      SubtractSaturating(std::min(available, GetCgroupAvailableBytes()), kResidentOverheadBytes),
      SubtractSaturating(address_space_limit.rlim_cur, kAddressSpaceOverheadBytes));
  // A third is left for the agent. Its id table is a quarter of the heap size, and its other tables
  // grow with the live set.
  return std::min(usable_bytes / 3 * 2, kMaxHeapBytes) / kMiB * kMiB;
}

}  // namespace lifeline::recorder
