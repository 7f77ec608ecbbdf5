#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

struct io_uring;

namespace lifeline::trace {

// Reads a regular file sequentially, and keeps an io_uring read of the next chunk in flight so that
// a replay does not wait for the disk. Where io_uring is unavailable, as in most containers, it
// uses pread. Throws Error.
class ReadAheadFile {
 public:
  explicit ReadAheadFile(std::string path);
  ReadAheadFile(const ReadAheadFile&) = delete;
  ReadAheadFile& operator=(const ReadAheadFile&) = delete;
  ~ReadAheadFile();

  uint64_t size() const { return size_; }

  // Reads exactly `bytes` bytes at `offset`, without changing the sequential position.
  void ReadAt(uint64_t offset, void* out, size_t bytes) const;
  // Reads exactly `bytes` bytes at the sequential position, which starts at offset 0.
  void Read(void* out, size_t bytes);

 private:
  size_t GetNextChunkSize() const;
  void RequestNextChunk();
  size_t WaitForRequest();
  void AdvanceToNextChunk();
  [[noreturn]] void Fail(const char* cause) const;

  std::string path_;
  int fd_ = -1;
  uint64_t size_ = 0;
  std::unique_ptr<io_uring> ring_;
  bool request_pending_ = false;
  std::vector<char> current_chunk_;
  std::vector<char> next_chunk_;
  size_t consumed_bytes_ = 0;  // The bytes of current_chunk_ already returned.
  uint64_t next_offset_ = 0;
};

}  // namespace lifeline::trace
