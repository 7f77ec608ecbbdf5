#include "lifeline/byte_size.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "lifeline/error.h"

namespace lifeline {
namespace {

constexpr std::string_view kWhitespace = " \t\r\n";

// Returns the power of 1024 that `unit` denotes, or -1 if `unit` is unknown.
int ParseUnitExponent(std::string_view unit) {
  std::string name;
  for (const char c : unit) {
    if (!kWhitespace.contains(c)) {
      name += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
  }
  if (name.empty() || name == "b") return 0;
  const size_t prefix = std::string_view("kmgt").find(name.front());
  const std::string suffix = name.substr(1);
  const bool is_valid_suffix = suffix.empty() || suffix == "b" || suffix == "i" || suffix == "ib";
  return prefix != std::string_view::npos && is_valid_suffix ? static_cast<int>(prefix) + 1 : -1;
}

}  // namespace

uint64_t ParseByteSize(std::string_view text) {
  const char* const end = text.data() + text.size();
  const char* const begin =
      text.data() + std::min(text.find_first_not_of(kWhitespace), text.size());
  double number = 0;
  const auto [unit, error] = std::from_chars(begin, end, number, std::chars_format::fixed);
  const int exponent = error == std::errc() ? ParseUnitExponent({unit, end}) : -1;
  const double bytes = std::ldexp(number, 10 * exponent);
  const bool fractional_bytes = exponent == 0 && bytes != std::floor(bytes);
  if (exponent < 0 || fractional_bytes || !(bytes >= 0 && bytes < 0x1p63)) {
    throw UsageError("'" + std::string(text) +
                     "' is not a size: write a number and a unit, such as 512K, 80M or 1.5G");
  }
  return static_cast<uint64_t>(bytes);
}

std::string FormatByteSize(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KB", "MB", "GB"};
  size_t unit = 0;
  for (; unit + 1 < kUnits.size() && bytes >= 10 * kKiB; ++unit) bytes /= kKiB;
  return std::to_string(bytes) + kUnits[unit];
}

}  // namespace lifeline
