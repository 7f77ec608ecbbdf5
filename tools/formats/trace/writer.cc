#include "tools/formats/trace/writer.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>

#include "lifeline/error.h"
#include "tools/formats/trace/frame.h"

namespace lifeline::trace {
namespace {

template <typename T>
char* CopyColumn(const std::vector<Event>& events, T Event::* member, char* out) {
  for (const Event& event : events) {
    std::memcpy(out, &(event.*member), sizeof(T));
    out += sizeof(T);
  }
  return out;
}

}  // namespace

Writer::Writer(const std::filesystem::path& path, int zstd_level)
    : file_(path), zstd_(ZSTD_createCCtx(), ZSTD_freeCCtx), zstd_level_(zstd_level) {
  if (!zstd_) throw std::bad_alloc();
  const Preamble preamble;
  Write(&preamble, sizeof preamble);
}

void Writer::AddMark(uint64_t live_bytes) {
  EndBlock(mark_count_++ == 0 ? Mark::kStartingHeap : Mark::kSnapshot, live_bytes);
  peak_live_bytes_ = std::max(peak_live_bytes_, live_bytes);
}

Header Writer::Finish(Header header) {
  if (mark_count_ == 0) throw Error("a trace needs a mark at the end of its starting heap");
  if (!events_.empty()) EndBlock(Mark::kNone, 0);
  header.event_count = event_count_;
  header.snapshot_count = mark_count_ - 1;
  header.peak_live_bytes = peak_live_bytes_;
  const Trailer trailer{offset_};
  WriteFrame(EncodeHeader(header), Mark::kNone, 0);
  Write(&trailer, sizeof trailer);
  file_.Commit();
  return header;
}

void Writer::EndBlock(Mark mark, uint64_t live_bytes) {
  columns_.resize(events_.size() * kEventBytes);
  char* out = CopyColumn(events_, &Event::operand, columns_.data());
  out = CopyColumn(events_, &Event::a, out);
  out = CopyColumn(events_, &Event::b, out);
  CopyColumn(events_, &Event::op, out);
  WriteFrame(columns_, mark, live_bytes);
  event_count_ += events_.size();
  events_.clear();
}

void Writer::WriteFrame(std::string_view uncompressed, Mark mark, uint64_t live_bytes) {
  compressed_.resize(ZSTD_compressBound(uncompressed.size()));
  const size_t size = ZSTD_compressCCtx(zstd_.get(), compressed_.data(), compressed_.size(),
                                        uncompressed.data(), uncompressed.size(), zstd_level_);
  if (ZSTD_isError(size) != 0) {
    throw Error(std::string("cannot compress the trace: ") + ZSTD_getErrorName(size));
  }
  Frame frame{
      0,    live_bytes, static_cast<uint32_t>(size), static_cast<uint32_t>(uncompressed.size()),
      mark, 0};
  frame.checksum = ComputeChecksum(frame, offset_, {compressed_.data(), size});
  Write(&frame, sizeof frame);
  Write(compressed_.data(), size);
}

void Writer::Write(const void* bytes, size_t size) {
  file_.Write({static_cast<const char*>(bytes), size});
  offset_ += size;
}

}  // namespace lifeline::trace
