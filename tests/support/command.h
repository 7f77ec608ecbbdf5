#pragma once

// Temporary directories, whole-file I/O and running commands.

#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace lifeline::test {

// The path of the `lifeline` command in the build directory.
inline const std::string kLifeline = LIFELINE_BUILD_DIR "/lifeline";

// A new empty directory, which the destructor removes recursively. Its name contains a space and a
// non-ASCII character, so that every test that uses it also checks the quoting of paths.
class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    std::string name = std::filesystem::temp_directory_path() / "lifeline tést XXXXXX";
    path_ = mkdtemp(name.data());
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

inline std::string ReadFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline void WriteFile(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

struct CommandResult {
  int status;  // The exit status, or 128 + the signal number if a signal ended the command.
  std::string out;
  std::string err;
};

// Runs the program `arguments[0]` with an empty standard input, and captures its output.
inline CommandResult RunCommand(const std::vector<std::string>& arguments) {
  const auto quote = [](const std::string& argument) {
    std::string quoted = "'";
    for (const char c : argument) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "' ";
  };
  const TemporaryDirectory directory;
  std::string command_line;
  for (const std::string& argument : arguments) command_line += quote(argument);
  command_line += "</dev/null >" + quote(directory / "out") + "2>" + quote(directory / "err");
  const int status = std::system(command_line.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          ReadFile(directory / "out"), ReadFile(directory / "err")};
}

}  // namespace lifeline::test
