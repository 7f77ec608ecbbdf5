#pragma once

// Running test code in a child process, and reading this process's memory usage from /proc.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <functional>
#include <string>

namespace lifeline::test {

// Forks a child that runs `body`, and returns its pid. The child exits with 1 if an expectation
// fails or `body` throws, and otherwise with 0.
inline pid_t StartChild(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  // SIGALRM ends a child that hangs, so that the test fails and leaves no process behind.
  constexpr unsigned kTimeoutSeconds = 600;
  alarm(kTimeoutSeconds);
  try {
    body();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  std::fflush(nullptr);
  _exit(::testing::Test::HasFailure() ? 1 : 0);
}

// Returns the exit status of `child`, 128 + the signal number if a signal ended it, or -1 if
// waitpid fails.
inline int WaitForExitStatus(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, 0) != child) return -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

inline int RunInChild(const std::function<void()>& body) {
  return WaitForExitStatus(StartChild(body));
}

// Returns the sum of the field `key` of /proc/self/smaps, such as "Rss", over all mappings that
// overlap [begin, begin + bytes).
inline uint64_t ReadSmapsBytes(const std::string& key, const void* begin = nullptr,
                               size_t bytes = SIZE_MAX) {
  const auto range_begin = reinterpret_cast<uintptr_t>(begin);
  std::ifstream smaps("/proc/self/smaps");
  uint64_t total = 0;
  bool overlaps_range = false;
  for (std::string line; std::getline(smaps, line);) {
    // A mapping starts with a line "BEGIN-END PERMISSIONS ...", and its fields are "Key: N kB".
    if (line.find(':') > line.find(' ')) {
      const uintptr_t mapping_begin = std::stoull(line, nullptr, 16);
      const uintptr_t mapping_end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
      overlaps_range = mapping_end > range_begin && mapping_begin < range_begin + bytes;
    } else if (overlaps_range && line.starts_with(key + ":")) {
      total += 1024 * std::stoull(line.substr(key.size() + 1));
    }
  }
  return total;
}

}  // namespace lifeline::test
