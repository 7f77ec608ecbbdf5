#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace lifeline::recorder {

struct RecordRequest {
  std::filesystem::path output;
  std::vector<std::string> command;
  // Amounts of allocation, in ART's object sizes. Without a `length`, the recording lasts until the
  // program exits.
  uint64_t skip = 0;
  std::optional<uint64_t> length;
  int zstd_level = 0;
};

// Runs the command under the agent, compiles the raw log into a trace, and prints a summary on
// stderr. On failure it throws Error and leaves no output file.
void RecordTrace(const RecordRequest& request);

}  // namespace lifeline::recorder
