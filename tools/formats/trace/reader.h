#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tools/formats/trace/event.h"
#include "tools/formats/trace/header.h"
#include "tools/formats/trace/read_ahead_file.h"

struct ZSTD_DCtx_s;

namespace lifeline::trace {

struct Frame;

// Returns whether the file is readable and starts with the trace magic number.
bool LooksLikeTrace(const std::filesystem::path& path);

// Streams a trace block by block, using about 2 MB plus the class table. It is safe on arbitrary
// input: a malformed file causes an Error that gives the path, the cause and the remedy.
class Reader {
 public:
  // Reads only the header. This is enough to detect a truncated file.
  explicit Reader(const std::filesystem::path& path);

  const std::string& path() const { return path_; }
  const Header& header() const { return header_; }

  // Returns the next block, or null after the last one. Exactly one block has Mark::kStartingHeap.
  const Block* Next();

  // Throws the Error for a corrupt trace. The code that executes the events calls this when an
  // event is invalid for the current heap.
  [[noreturn]] void FailCorrupt(std::string_view cause) const;

 private:
  void CheckPreamble() const;
  void ReadHeader();
  void BuildAllowedOpTables();
  void CheckFrameBounds(const Frame& frame, uint64_t offset, uint64_t end,
                        size_t max_uncompressed_bytes) const;
  void VerifyAndDecompress(const Frame& frame, uint64_t offset, void* uncompressed);
  void CheckEvents() const;
  void CheckMark();

  std::string path_;
  ReadAheadFile file_;
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> zstd_;
  Header header_;
  uint64_t body_end_ = 0;
  uint64_t offset_ = 0;
  uint64_t events_read_ = 0;
  uint64_t marks_read_ = 0;
  uint64_t peak_live_bytes_ = 0;
  // Indexed by the value of an event's `a` or `b`: a bit mask of the ops for which it is valid.
  std::vector<uint16_t> ops_for_a_;
  std::vector<uint16_t> ops_for_b_;
  std::string compressed_;
  std::vector<std::byte> columns_;
  Block block_;
};

}  // namespace lifeline::trace
