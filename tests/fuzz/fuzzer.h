#pragma once

// The three functions that each fuzzer defines. fuzzer.cc calls them from libFuzzer's entry points.

#include <string>
#include <string_view>
#include <vector>

namespace lifeline::fuzz {

// Returns the valid inputs that form the initial corpus.
std::vector<std::string> MakeSeeds();
// Converts `input` to the contents of a file. It adds the checksums, which mutation would never
// find.
std::string MakeFileContents(std::string_view input);
// Reads the file at `path` as a user's program would. It may throw lifeline::Error to reject the
// file. Any other exception, a crash or a sanitizer report is a failure.
void ParseFile(const std::string& path);

template <typename T>
std::string_view AsBytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

}  // namespace lifeline::fuzz
