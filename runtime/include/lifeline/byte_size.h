#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lifeline {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

// Parses a size such as "4096", "80m", "80MB", "80 MiB" or "1.5G". Every unit is a power of 1024,
// as in the JVM's and ART's options. Throws UsageError if `text` is malformed.
uint64_t ParseByteSize(std::string_view text);

// Formats `bytes` as ART does, in the largest unit that leaves at least two digits: "9216KB",
// "80MB". The value is rounded down.
std::string FormatByteSize(uint64_t bytes);

}  // namespace lifeline
