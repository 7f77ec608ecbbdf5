#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lifeline::os {

// A file that is written atomically: it is renamed to `path` only when it is complete. On failure,
// each method throws an Error that names the path and the cause.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void Write(std::string_view bytes);
  // Renames the temporary file to `path`. Without this call, the destructor deletes it.
  void Commit();

 private:
  [[noreturn]] void ThrowWriteError() const;

  std::filesystem::path path_;
  std::string temporary_path_;
  int fd_ = -1;
};

}  // namespace lifeline::os
