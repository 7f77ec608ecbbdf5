#include "tools/support/file_io.h"

#include <unistd.h>

#include <cerrno>

namespace lifeline::tools {
namespace {

template <typename Byte>
bool TransferAll(auto transfer, int fd, Byte* bytes, size_t size) {
  while (size > 0) {
    errno = 0;
    const ssize_t transferred = transfer(fd, bytes, size);
    if (transferred < 0 && errno == EINTR) continue;
    if (transferred <= 0) return false;
    bytes += transferred;
    size -= transferred;
  }
  return true;
}

}  // namespace

bool WriteAll(int fd, const void* bytes, size_t size) {
  return TransferAll(write, fd, static_cast<const char*>(bytes), size);
}

bool ReadAll(int fd, void* bytes, size_t size) {
  return TransferAll(read, fd, static_cast<char*>(bytes), size);
}

}  // namespace lifeline::tools
