#pragma once

#include <cstddef>
#include <string>

namespace lifeline::tools {

struct InspectOptions {
  std::string path;
  // If not empty, the class whose layout is printed instead of the summary.
  std::string layout;
  // The number of rows in each ranked text table. The JSON output has all rows.
  size_t top = 15;
  bool json = false;
};

// Prints a report on a heap dump or a trace to standard output. Throws Error.
void InspectFile(const InspectOptions& options);
// The part of InspectFile that summarizes a trace. It ignores `options.layout`.
void InspectTrace(const InspectOptions& options);

}  // namespace lifeline::tools
