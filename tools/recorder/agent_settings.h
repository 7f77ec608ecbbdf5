#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <sstream>
#include <string>

namespace lifeline::recorder {

// The JVM reads this variable after its command line, so the recorder's flags override the
// program's.
inline constexpr const char* kOptionsVariable = "_JAVA_OPTIONS";
// The start of the recorder's options in that variable. Anything before it is the user's.
inline constexpr const char* kFirstOption = "-XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC";
inline constexpr const char* kAgentFile = "liblifeline_agent.so";
inline constexpr const char* kRewriterFile = "rewriter.jar";

// A file that the record command keeps open. The agent opens it through /proc, because a launch
// script may close inherited descriptors.
struct CommandFile {
  bool IsSameFile(const struct stat& file) const {
    return file.st_dev == device && file.st_ino == inode;
  }

  int fd = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
};

// The settings that the record command passes to the agent, after the "=" of -agentpath.
struct AgentSettings {
  std::string Format() const {
    std::ostringstream text;
    text << skip << ',' << length << ',' << command_pid;
    for (const CommandFile& file : {log, outcome}) {
      text << ',' << file.fd << ',' << file.device << ',' << file.inode;
    }
    return text.str();
  }
  bool Parse(const std::string& options) {
    std::istringstream text(options);
    char comma = 0;
    text >> skip >> comma >> length >> comma >> command_pid;
    for (CommandFile* const file : {&log, &outcome}) {
      text >> comma >> file->fd >> comma >> file->device >> comma >> file->inode;
    }
    return !text.fail();
  }
  std::string GetProcPath(const CommandFile& file) const {
    return "/proc/" + std::to_string(command_pid) + "/fd/" + std::to_string(file.fd);
  }

  uint64_t skip = 0;
  uint64_t length = 0;
  int command_pid = 0;  // In the pid namespace of /proc.
  CommandFile log;
  CommandFile outcome;
};

}  // namespace lifeline::recorder
