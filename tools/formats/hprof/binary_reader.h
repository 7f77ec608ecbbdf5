#pragma once

#include <boost/endian/conversion.hpp>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "tools/formats/hprof/format.h"

struct gzFile_s;

namespace lifeline::tools::hprof {

// Reads big-endian values from a plain or gzip-compressed file through a fixed-size buffer. Every
// failure, including a read past the end of the file, throws Error.
class BinaryReader {
 public:
  static constexpr size_t kMaxReadBytes = kMaxInstanceBytes;

  explicit BinaryReader(std::string path);

  // Returns the next `count` bytes, which stay valid until the next read. `count` must not exceed
  // kMaxReadBytes.
  const uint8_t* ReadBytes(size_t count) {
    if (!HasBytes(count)) FailTruncated();
    next_ += count;
    return next_ - count;
  }
  uint8_t ReadU8() { return *ReadBytes(1); }
  uint16_t ReadU16() { return boost::endian::load_big_u16(ReadBytes(2)); }
  uint32_t ReadU32() { return boost::endian::load_big_u32(ReadBytes(4)); }
  uint64_t ReadId() { return DecodeId(ReadBytes(id_size_)); }
  uint64_t DecodeId(const uint8_t* bytes) const {
    return id_size_ == 4 ? boost::endian::load_big_u32(bytes) : boost::endian::load_big_u64(bytes);
  }
  void Skip(uint64_t count);

  bool HasBytes(size_t count) {
    return static_cast<size_t>(end_ - next_) >= count || Refill(count);
  }
  // Skips `text` and returns true if it is next in the file.
  bool ConsumePrefix(std::string_view text);
  void Rewind();

  // The current offset in the uncompressed data.
  uint64_t offset() const { return total_read_bytes_ - (end_ - next_); }
  uint32_t id_size() const { return id_size_; }
  void set_id_size(uint32_t id_size) { id_size_ = id_size; }

  // Records the current offset as the one that error messages report.
  void StartRecord() { record_offset_ = offset(); }
  [[noreturn]] void Fail(std::string_view problem, std::string_view remedy) const;
  [[noreturn]] void FailCorrupt(std::string_view problem) const;
  [[noreturn]] void FailTruncated() const;
  void CheckLimit(uint64_t count, uint64_t limit, std::string_view item_name) const {
    if (count > limit) FailLimit(limit, item_name);
  }

 private:
  bool Refill(size_t count);
  [[noreturn]] void FailLimit(uint64_t limit, std::string_view item_name) const;

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::unique_ptr<uint8_t[]> buffer_;
  const uint8_t* next_;
  const uint8_t* end_;
  uint64_t total_read_bytes_ = 0;
  uint64_t record_offset_ = 0;
  uint32_t id_size_ = 4;
  bool gzip_truncated_ = false;  // The file ends in the middle of a gzip stream.
};

}  // namespace lifeline::tools::hprof
