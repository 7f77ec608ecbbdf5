#pragma once

#include <fstream>
#include <string>

namespace lifeline::os {

// Returns whether gdb or lldb traces this process. Other tracers, such as strace, do not stop at
// signals.
inline bool IsDebuggerAttached() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "TracerPid:") {
  }
  if (!(status >> word) || word == "0") return false;
  std::string tracer;
  std::ifstream("/proc/" + word + "/comm") >> tracer;
  return tracer.starts_with("gdb") || tracer.starts_with("lldb");
}

}  // namespace lifeline::os
