#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tools/formats/trace/event.h"
#include "tools/formats/trace/header.h"
#include "tools/support/output_file.h"

struct ZSTD_CCtx_s;

namespace lifeline::trace {

// Writes a trace. The file appears at `path` only when Finish() returns. Events are not validated,
// so tests can write invalid ones. Throws Error.
class Writer {
 public:
  // The default zstd level. Level 6 makes a trace one sixth smaller, but doubles the time to
  // compile it.
  static constexpr int kDefaultCompression = 2;

  explicit Writer(const std::filesystem::path& path, int zstd_level = kDefaultCompression);

  void AddEvent(const Event& event) {
    events_.push_back(event);
    if (events_.size() == kMaxBlockEvents) EndBlock(Mark::kNone, 0);
  }

  // Ends the current block with a mark. The first mark ends the starting heap and is mandatory;
  // each later one is a snapshot.
  void AddMark(uint64_t live_bytes);

  // Sets the event count, snapshot count and peak live bytes in `header`, writes it, commits the
  // file, and returns the completed header.
  Header Finish(Header header);

 private:
  void EndBlock(Mark mark, uint64_t live_bytes);
  void WriteFrame(std::string_view uncompressed, Mark mark, uint64_t live_bytes);
  void Write(const void* bytes, size_t size);

  tools::OutputFile file_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> zstd_;
  int zstd_level_;
  std::vector<Event> events_;
  std::string columns_;
  std::string compressed_;
  uint64_t offset_ = 0;
  uint64_t event_count_ = 0;
  uint64_t mark_count_ = 0;
  uint64_t peak_live_bytes_ = 0;
};

}  // namespace lifeline::trace
