#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "runtime/os/mapping.h"

namespace lifeline::os {

// A regular file that is mapped for reading. On failure, the constructor and MapOver throw an Error
// that names the path and the cause.
class MappedFile {
 public:
  explicit MappedFile(std::string path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }
  // Replaces `pages` with a copy-on-write mapping of the file, starting at `offset`.
  void MapOver(Bytes pages, size_t offset) const;

 private:
  // Returns the cause of a failure, or null.
  const char* TryMap();
  [[noreturn]] void ThrowMapError(const char* cause) const;

  std::string path_;
  int fd_;
  Bytes bytes_;
};

}  // namespace lifeline::os
