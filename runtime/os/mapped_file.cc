#include "runtime/os/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "lifeline/error.h"
#include "runtime/os/check.h"

namespace lifeline::os {

// Without O_NONBLOCK, opening a FIFO would wait for a writer.
MappedFile::MappedFile(std::string path)
    : path_(std::move(path)), fd_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (fd_ < 0) ThrowMapError(std::strerror(errno));
  if (const char* const cause = TryMap()) {
    close(fd_);
    ThrowMapError(cause);
  }
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  close(fd_);
}

const char* MappedFile::TryMap() {
  struct stat status{};
  if (fstat(fd_, &status) != 0) return std::strerror(errno);
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  if (status.st_size == 0) return nullptr;
  void* const mapped = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd_, 0);
  if (mapped == MAP_FAILED) return std::strerror(errno);
  bytes_ = {static_cast<std::byte*>(mapped), static_cast<size_t>(status.st_size)};
  return nullptr;
}

void MappedFile::MapOver(Bytes pages, size_t offset) const {
  DCHECK(IsPageAligned(pages) && offset % GetPageSize() == 0);
  if (mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd_,
           static_cast<off_t>(offset)) == MAP_FAILED) {
    ThrowMapError(std::strerror(errno));
  }
}

void MappedFile::ThrowMapError(const char* cause) const {
  throw Error("cannot map " + path_ + ": " + cause + "; name a readable file");
}

}  // namespace lifeline::os
