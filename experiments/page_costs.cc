// Measures the cost of relocating a page in two ways: by remapping it, and by copying its live
// objects. It uses the heap's own page mover while an application thread runs, and prints the JSON
// for figure 12.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "lifeline/error.h"
#include "runtime/os/clock.h"
#include "runtime/os/mapping.h"
#include "runtime/os/page_mover.h"

namespace lifeline {
namespace {

constexpr size_t kPageCount = 2048;
constexpr size_t kObjectBytes = 32;

// A resident from-space, and an empty to-space that is registered with userfaultfd.
class SpacePair {
 public:
  explicit SpacePair(os::PageMover& mover) : mover_(mover) {
    std::ranges::fill(from_space_.bytes(), std::byte{1});
    if (!mover_.RegisterRange(to_space_.bytes()))
      throw Error("UFFDIO_REGISTER failed for the to-space; run `lifeline doctor`");
  }

  void RemapPages(size_t batch_pages) {
    for (size_t offset = 0; offset < kPageCount * page_bytes_;
         offset += batch_pages * page_bytes_) {
      const os::PageRange range{to_space_.data() + offset, from_space_.data() + offset,
                                batch_pages * page_bytes_};
      mover_.MovePages({&range, 1}, [](std::byte*, std::byte*) {
        throw Error("UFFDIO_MOVE failed for a from-space page; run `lifeline doctor`");
      });
    }
  }

  // Compacts `live_percent` of the objects through a buffer of `batch_pages` pages, which it copies
  // into to-space whenever it is full. It then releases the from-space pages.
  void CopySurvivors(size_t batch_pages, size_t live_percent) {
    std::vector<std::byte> buffer(batch_pages * page_bytes_);
    size_t packed_bytes = 0;
    for (size_t object = 0; object < kPageCount * page_bytes_ / kObjectBytes; ++object) {
      if (object % 100 >= live_percent) continue;
      std::memcpy(&buffer[packed_bytes & (buffer.size() - 1)],
                  from_space_.data() + object * kObjectBytes, kObjectBytes);
      packed_bytes += kObjectBytes;
      if ((packed_bytes & (buffer.size() - 1)) != 0) continue;
      mover_.CopyPages(to_space_.data() + packed_bytes - buffer.size(), buffer.data(),
                       buffer.size());
    }
    os::ReleasePages(from_space_.bytes());
  }

 private:
  os::PageMover& mover_;
  const size_t page_bytes_ = os::GetPageSize();
  os::Mapping from_space_{kPageCount * page_bytes_, "the source pages"};
  os::Mapping to_space_{kPageCount * page_bytes_, "the destination pages"};
};

uint64_t MeasureNsPerPage(os::PageMover& mover, auto relocate) {
  SpacePair spaces(mover);
  const uint64_t start_ns = os::GetMonotonicNs();
  relocate(spaces);
  return (os::GetMonotonicNs() - start_ns) / kPageCount;
}

// Returns one JSON object for each batch size and live percentage, or none if the kernel cannot
// remap pages.
std::vector<std::string> MeasureCosts() {
  os::PageMover mover(std::nullopt);
  if (!mover.can_move()) return {};
  // While this thread runs, each move must also flush another core's TLB.
  const std::jthread application([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
    }
  });
  std::vector<std::string> costs;
  for (const size_t batch_pages : {1, 16, 256}) {
    const uint64_t remap_ns =
        MeasureNsPerPage(mover, [&](SpacePair& spaces) { spaces.RemapPages(batch_pages); });
    for (size_t live_percent = 0; live_percent <= 100; live_percent += 10) {
      const uint64_t copy_ns = MeasureNsPerPage(
          mover, [&](SpacePair& spaces) { spaces.CopySurvivors(batch_pages, live_percent); });
      costs.push_back(fmt::format(R"({{"batch": {}, "live_percent": {}, "remap": {}, "copy": {}}})",
                                  batch_pages, live_percent, remap_ns, copy_ns));
    }
  }
  return costs;
}

}  // namespace
}  // namespace lifeline

int main() {
  try {
    fmt::print("{{\"costs_ns\": [{}]}}\n", fmt::join(lifeline::MeasureCosts(), ", "));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "page_costs: %s\n", error.what());
    return 1;
  }
}
