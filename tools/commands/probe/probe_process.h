#pragma once

#include <string>
#include <vector>

namespace lifeline::tools {

struct ProbeOptions {
  std::vector<std::string> command;
  int pid = 0;  // A running process to watch instead of `command`.
  // How long to watch `pid`. Zero means until it exits or SIGINT or SIGTERM arrives.
  double seconds = 0;
  std::string btf_path;
  bool json = false;
};

// Traces the userfaultfd activity of a process and prints a report. If the command failed, throws
// Error after printing.
void ProbeProcess(const ProbeOptions& options);

}  // namespace lifeline::tools
