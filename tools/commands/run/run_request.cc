#include "tools/commands/run/run_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "lifeline/error.h"
#include "tools/harness/worker_context.h"

namespace lifeline::tools {
namespace {

std::string ToLowerCase(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lowered;
}

std::string_view TrimSpaces(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kWhitespace), text.size()));
  return text.substr(0, text.find_last_not_of(kWhitespace) + 1);
}

// Removes the suffix, in any letter case, and the whitespace before it. Returns false if it is
// absent.
bool RemoveSuffix(std::string_view& text, std::string_view lower_case_suffix) {
  if (!ToLowerCase(text).ends_with(lower_case_suffix)) return false;
  text = TrimSpaces(text.substr(0, text.size() - lower_case_suffix.size()));
  return true;
}

uint64_t ParseHeapLimitBytes(std::string_view text) {
  const uint64_t bytes = ParseByteSize(text);
  if (bytes < kMinHeapLimit) {
    throw UsageError(
        fmt::format("'{}' is {} bytes, below the minimum of {}; write 2x for twice the live size",
                    text, bytes, FormatByteSize(kMinHeapLimit)));
  }
  if (bytes > kMaxHeapLimit) {
    throw UsageError(fmt::format("'{}' is {} bytes, above the maximum of {}; give a smaller size",
                                 text, bytes, FormatByteSize(kMaxHeapLimit)));
  }
  return bytes;
}

}  // namespace

HeapSize HeapSize::Parse(std::string_view text) {
  std::string_view number = TrimSpaces(text);
  if (!RemoveSuffix(number, "x") && !RemoveSuffix(number, "×")) {
    return FromBytes(ParseHeapLimitBytes(text));
  }
  double live_multiple = 0;
  const auto [end, error] =
      std::from_chars(number.data(), number.data() + number.size(), live_multiple);
  if (error != std::errc() || end != number.data() + number.size() ||
      !(live_multiple > 0 && live_multiple < 1e6)) {
    throw UsageError(fmt::format(
        "'{}' is not a valid multiple of the live size; write 2x, 1.5x or a size such as 80M",
        text));
  }
  return FromLiveMultiple(live_multiple);
}

uint64_t HeapSize::ComputeLimitBytes(uint64_t peak_live_bytes) const {
  if (live_multiple_ == 0) return bytes_;
  const double bytes = live_multiple_ * static_cast<double>(peak_live_bytes);
  if (bytes > kMaxHeapLimit) {
    throw UsageError(fmt::format(
        "--heap: {}x the peak live size of {} is above the maximum heap limit of {}; lower --heap, "
        "--scale or --threads",
        live_multiple_, FormatByteSize(peak_live_bytes), FormatByteSize(kMaxHeapLimit)));
  }
  return std::max(static_cast<uint64_t>(bytes), kMinHeapLimit);
}

uint64_t ParseRate(std::string_view text) {
  std::string_view size = TrimSpaces(text);
  if (ToLowerCase(size) == "max") return kUnlimited;
  RemoveSuffix(size, "/s");
  const uint64_t bytes_per_second = ParseByteSize(size);
  // A number of megabytes that has lost its unit would otherwise make the run sleep for days.
  constexpr uint64_t kMinBytesPerSecond = 64 * kKiB;
  if (bytes_per_second < kMinBytesPerSecond) {
    throw UsageError(fmt::format(
        "'{}' is {} bytes a second, below the minimum of {}; add a unit, as in 200M, or write max",
        text, bytes_per_second, FormatByteSize(kMinBytesPerSecond)));
  }
  return bytes_per_second;
}

}  // namespace lifeline::tools
