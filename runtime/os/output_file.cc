#include "runtime/os/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <utility>

#include "lifeline/error.h"

namespace lifeline::os {

OutputFile::OutputFile(std::filesystem::path path)
    : path_(std::move(path)),
      temporary_path_(path_.string() + "." + std::to_string(getpid()) + ".partial") {
  if (std::filesystem::exists(path_) && !std::filesystem::is_regular_file(path_)) {
    throw Error("cannot write " + path_.string() +
                ": it is not a regular file; choose another name");
  }
  fd_ = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (fd_ < 0) ThrowWriteError();
}

OutputFile::~OutputFile() {
  if (fd_ >= 0) close(fd_);
  unlink(temporary_path_.c_str());
}

void OutputFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) ThrowWriteError();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void OutputFile::Commit() {
  if (close(std::exchange(fd_, -1)) != 0 || rename(temporary_path_.c_str(), path_.c_str()) != 0)
    ThrowWriteError();
}

void OutputFile::ThrowWriteError() const {
  const std::string cause = std::strerror(errno);
  throw Error("cannot write " + path_.string() + ": " + cause +
              "; choose a writable directory with enough free space");
}

}  // namespace lifeline::os
