#include "tools/formats/trace/read_ahead_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <liburing.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "lifeline/error.h"

namespace lifeline::trace {
namespace {

constexpr uint64_t kChunkBytes = 256 << 10;
constexpr const char* kFileShrank = "it became shorter while it was read";

}  // namespace

ReadAheadFile::ReadAheadFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  fd_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd_ < 0) Fail(std::strerror(errno));
  struct stat status{};
  if (fstat(fd_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(fd_);
    Fail("it is not a regular file; name a file that `lifeline record` wrote");
  }
  fcntl(fd_, F_SETFL, 0);
  size_ = status.st_size;
}

ReadAheadFile::~ReadAheadFile() {
  WaitForRequest();  // The kernel may still be writing to next_chunk_.
  if (ring_) io_uring_queue_exit(ring_.get());
  close(fd_);
}

void ReadAheadFile::ReadAt(uint64_t offset, void* out, size_t bytes) const {
  for (size_t done_bytes = 0; done_bytes < bytes;) {
    const ssize_t count = pread(fd_, static_cast<char*>(out) + done_bytes, bytes - done_bytes,
                                static_cast<off_t>(offset + done_bytes));
    if (count == 0) Fail(kFileShrank);
    if (count < 0 && errno != EINTR) Fail(std::strerror(errno));
    if (count > 0) done_bytes += count;
  }
}

void ReadAheadFile::Read(void* out, size_t bytes) {
  for (size_t done_bytes = 0; done_bytes < bytes;) {
    if (consumed_bytes_ == current_chunk_.size()) AdvanceToNextChunk();
    const size_t copy_bytes = std::min(bytes - done_bytes, current_chunk_.size() - consumed_bytes_);
    std::memcpy(static_cast<char*>(out) + done_bytes, current_chunk_.data() + consumed_bytes_,
                copy_bytes);
    consumed_bytes_ += copy_bytes;
    done_bytes += copy_bytes;
  }
}

size_t ReadAheadFile::GetNextChunkSize() const {
  return std::min(kChunkBytes, size_ - next_offset_);
}

void ReadAheadFile::RequestNextChunk() {
  if (!ring_ || GetNextChunkSize() == 0) return;
  next_chunk_.resize(GetNextChunkSize());
  io_uring_prep_read(io_uring_get_sqe(ring_.get()), fd_, next_chunk_.data(), next_chunk_.size(),
                     next_offset_);
  request_pending_ = io_uring_submit(ring_.get()) == 1;
  if (request_pending_) return;
  io_uring_queue_exit(ring_.get());
  ring_.reset();
}

// Returns the number of bytes that the pending request read. A failed request counts as 0 bytes:
// the caller then retries with pread, which reports the error.
size_t ReadAheadFile::WaitForRequest() {
  if (!std::exchange(request_pending_, false)) return 0;
  io_uring_cqe* completion = nullptr;
  // The kernel owns the buffer until the request completes, so retry on any failure to wait.
  while (io_uring_wait_cqe(ring_.get(), &completion) != 0) sched_yield();
  const int result = completion->res;
  io_uring_cqe_seen(ring_.get(), completion);
  return std::max(result, 0);
}

void ReadAheadFile::AdvanceToNextChunk() {
  if (GetNextChunkSize() == 0) Fail(kFileShrank);
  if (next_offset_ == 0 && size_ > kChunkBytes) {
    ring_ = std::make_unique<io_uring>();
    if (io_uring_queue_init(1, ring_.get(), 0) != 0) ring_.reset();
  }
  const size_t prefetched_bytes = WaitForRequest();
  next_chunk_.resize(GetNextChunkSize());
  ReadAt(next_offset_ + prefetched_bytes, next_chunk_.data() + prefetched_bytes,
         next_chunk_.size() - prefetched_bytes);
  next_offset_ += next_chunk_.size();
  current_chunk_.swap(next_chunk_);
  consumed_bytes_ = 0;
  RequestNextChunk();
}

void ReadAheadFile::Fail(const char* cause) const {
  throw Error(fmt::format("cannot read {}: {}", path_, cause));
}

}  // namespace lifeline::trace
