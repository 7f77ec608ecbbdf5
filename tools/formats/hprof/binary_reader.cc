#include "tools/formats/hprof/binary_reader.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "lifeline/error.h"

namespace lifeline::tools::hprof {
namespace {

// Small enough that the data stays in the cache between the kernel's copy and the parser's reads.
constexpr size_t kRefillBytes = 256 << 10;

gzFile OpenGzipFile(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored)) {
    throw Error(fmt::format(
        "{} is not a regular file; a dump is read twice, so save it to a file first", path));
  }
  gzFile file = gzopen(path.c_str(), "rbe");
  if (file == nullptr) throw Error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  gzbuffer(file, kRefillBytes / 4);
  return file;
}

}  // namespace

BinaryReader::BinaryReader(std::string path)
    : path_(std::move(path)),
      file_(OpenGzipFile(path_), gzclose),
      buffer_(std::make_unique_for_overwrite<uint8_t[]>(kMaxReadBytes + kRefillBytes)),
      next_(buffer_.get()),
      end_(next_) {}

bool BinaryReader::Refill(size_t count) {
  const size_t unread_bytes = end_ - next_;
  std::memmove(buffer_.get(), next_, unread_bytes);
  const int new_bytes = gzread(file_.get(), buffer_.get() + unread_bytes,
                               std::max(count - unread_bytes, kRefillBytes));
  int error_code = Z_OK;
  gzerror(file_.get(), &error_code);
  if (error_code == Z_ERRNO) Fail(std::strerror(errno), "check the disk");
  if (new_bytes < 0) FailCorrupt("the gzip data from here on is corrupt");
  next_ = buffer_.get();
  end_ = next_ + unread_bytes + new_bytes;
  total_read_bytes_ += new_bytes;
  if (error_code == Z_BUF_ERROR) gzip_truncated_ = true;
  if (gzip_truncated_ && unread_bytes + new_bytes < count) FailTruncated();
  return unread_bytes + new_bytes >= count;
}

void BinaryReader::Skip(uint64_t count) {
  for (; count > kRefillBytes; count -= kRefillBytes) ReadBytes(kRefillBytes);
  ReadBytes(count);
}

bool BinaryReader::ConsumePrefix(std::string_view text) {
  if (!HasBytes(text.size()) || std::memcmp(next_, text.data(), text.size()) != 0) return false;
  ReadBytes(text.size());
  return true;
}

void BinaryReader::Rewind() {
  if (gzrewind(file_.get()) != 0) Fail(std::strerror(errno), "copy the file to a local disk");
  next_ = end_ = buffer_.get();
  total_read_bytes_ = record_offset_ = 0;
}

void BinaryReader::Fail(std::string_view problem, std::string_view remedy) const {
  throw Error(fmt::format("{}: at offset {}: {}; {}", path_, record_offset_, problem, remedy));
}

void BinaryReader::FailCorrupt(std::string_view problem) const {
  Fail(problem, "the dump is damaged: copy it again in binary mode, or take a new one");
}

void BinaryReader::FailTruncated() const {
  Fail(fmt::format("the dump is truncated, and ends at offset {}", total_read_bytes_),
       "wait until it is completely written, then copy it again");
}

void BinaryReader::FailLimit(uint64_t limit, std::string_view item_name) const {
  Fail(fmt::format("more than {} {}", limit, item_name),
       "that exceeds this reader's limit, so dump a smaller heap");
}

}  // namespace lifeline::tools::hprof
