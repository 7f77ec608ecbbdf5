#include "tools/formats/trace/reader.h"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <fstream>

#include "lifeline/error.h"
#include "tools/formats/trace/frame.h"

namespace lifeline::trace {
namespace {

template <typename... Ops>
constexpr uint16_t MakeOpMask(Ops... ops) {
  return ((1U << static_cast<unsigned>(ops)) | ...);
}

constexpr uint16_t kLoads = MakeOpMask(Op::kLoadField, Op::kLoadElement);
constexpr uint16_t kStores = MakeOpMask(Op::kStoreField, Op::kStoreElement);
constexpr uint16_t kReads = MakeOpMask(Op::kRead, Op::kReadElement);
constexpr uint16_t kNewStrings = MakeOpMask(Op::kNewString, Op::kNewWideString);
constexpr uint16_t kOpsWritingA =
    MakeOpMask(Op::kNewObject, Op::kNewArray, Op::kClear) | kNewStrings | kLoads;

uint16_t GetAllocationOps(ClassKind kind) {
  if (kind == ClassKind::kString) return kNewStrings;
  return kind == ClassKind::kArray ? MakeOpMask(Op::kNewArray) : MakeOpMask(Op::kNewObject);
}

}  // namespace

bool LooksLikeTrace(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::array<char, kMagic.size()> magic{};
  std::ifstream(path, std::ios::binary).read(magic.data(), magic.size());
  return magic == kMagic;
}

Reader::Reader(const std::filesystem::path& path)
    : path_(path), file_(path), zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!zstd_) throw std::bad_alloc();
  CheckPreamble();
  ReadHeader();
}

void Reader::CheckPreamble() const {
  if (file_.size() == 0) throw Error(fmt::format("{} is empty; record it again", path_));
  Preamble preamble;
  file_.ReadAt(0, &preamble, std::min<uint64_t>(sizeof preamble, file_.size()));
  if (preamble.magic != kMagic) {
    throw Error(fmt::format("{} is not a trace; make one with `lifeline record`", path_));
  }
  if (preamble.version == 0) FailCorrupt("its format version is 0");
  if (preamble.version > kFormatVersion) {
    throw Error(fmt::format(
        "{} is a trace of format version {}, newer than the {} that this release reads; upgrade "
        "lifeline",
        path_, preamble.version, kFormatVersion));
  }
}

void Reader::ReadHeader() {
  Trailer trailer{0, {}};
  const uint64_t end = file_.size() - sizeof trailer;
  if (file_.size() >= sizeof(Preamble) + sizeof(Frame) + sizeof trailer) {
    file_.ReadAt(end, &trailer, sizeof trailer);
  }
  if (trailer.magic != kEndMagic) {
    throw Error(fmt::format("{} is truncated: it ends after {} bytes; copy or record it again",
                            path_, file_.size()));
  }
  body_end_ = trailer.header_offset;
  if (body_end_ < sizeof(Preamble) || body_end_ > end - sizeof(Frame)) {
    FailCorrupt(fmt::format("its header offset {} is out of range for a file of {} bytes",
                            body_end_, file_.size()));
  }
  Frame frame{};
  file_.ReadAt(body_end_, &frame, sizeof frame);
  CheckFrameBounds(frame, body_end_, end, kMaxHeaderBytes);
  compressed_.resize(frame.compressed_bytes);
  file_.ReadAt(body_end_ + sizeof frame, compressed_.data(), compressed_.size());
  std::string uncompressed(frame.uncompressed_bytes, 0);
  VerifyAndDecompress(frame, body_end_, uncompressed.data());
  try {
    header_ = DecodeHeader(uncompressed);
  } catch (const Error& error) {
    FailCorrupt(error.what());
  }
}

void Reader::BuildAllowedOpTables() {
  ops_for_a_.resize(UINT16_MAX + 1);
  ops_for_b_.resize(UINT16_MAX + 1);
  ops_for_a_[kNullSlot] = kStores | kReads;
  ops_for_b_[kNullSlot] = MakeOpMask(Op::kClear);
  for (uint32_t slot = 1; slot < header_.slot_count; ++slot) {
    ops_for_a_[slot] = kStores | kOpsWritingA;
    ops_for_b_[slot] = kLoads | kStores | kReads;
  }
  for (size_t i = 0; i < header_.classes.size(); ++i) {
    ops_for_b_[i] |= GetAllocationOps(header_.classes[i].kind);
  }
}

const Block* Reader::Next() {
  if (offset_ == 0) {
    Preamble skipped;
    file_.Read(&skipped, sizeof skipped);
    offset_ = sizeof skipped;
    columns_.resize(kMaxBlockEvents * kEventBytes);
    BuildAllowedOpTables();
  }
  if (offset_ == body_end_) {
    if (marks_read_ == 0) FailCorrupt("no block marks the end of its starting heap");
    if (events_read_ != header_.event_count || marks_read_ - 1 != header_.snapshot_count ||
        peak_live_bytes_ != header_.peak_live_bytes) {
      FailCorrupt(
          fmt::format("its header declares {} events, {} snapshots and {} peak live bytes, but its "
                      "blocks have {}, {} and {}",
                      header_.event_count, header_.snapshot_count, header_.peak_live_bytes,
                      events_read_, marks_read_ - 1, peak_live_bytes_));
    }
    return nullptr;
  }
  Frame frame{};
  file_.Read(&frame, sizeof frame);
  CheckFrameBounds(frame, offset_, body_end_, columns_.size());
  compressed_.resize(frame.compressed_bytes);
  file_.Read(compressed_.data(), compressed_.size());
  VerifyAndDecompress(frame, offset_, columns_.data());
  if (frame.uncompressed_bytes % kEventBytes != 0) {
    FailCorrupt(fmt::format("the block at byte {} has {} bytes, expected a multiple of {}", offset_,
                            frame.uncompressed_bytes, kEventBytes));
  }

  const size_t size = frame.uncompressed_bytes / kEventBytes;
  const auto* operands = reinterpret_cast<const uint32_t*>(columns_.data());
  const auto* a = reinterpret_cast<const uint16_t*>(operands + size);
  const auto* ops = reinterpret_cast<const Op*>(a + 2 * size);
  block_ = {size, ops, a, a + size, operands, frame.mark, frame.live_bytes};
  CheckEvents();
  CheckMark();
  events_read_ += size;
  offset_ += sizeof frame + frame.compressed_bytes;
  return &block_;
}

void Reader::CheckFrameBounds(const Frame& frame, uint64_t offset, uint64_t end,
                              size_t max_uncompressed_bytes) const {
  if (frame.uncompressed_bytes > max_uncompressed_bytes ||
      frame.compressed_bytes > ZSTD_compressBound(max_uncompressed_bytes) ||
      offset + sizeof frame + frame.compressed_bytes > end) {
    FailCorrupt(fmt::format(
        "the frame at byte {} has an invalid size: {} bytes compressed, {} uncompressed", offset,
        frame.compressed_bytes, frame.uncompressed_bytes));
  }
}

void Reader::VerifyAndDecompress(const Frame& frame, uint64_t offset, void* uncompressed) {
  if (frame.checksum != ComputeChecksum(frame, offset, compressed_)) {
    FailCorrupt(fmt::format("the frame at byte {} fails its checksum", offset));
  }
  if (ZSTD_decompressDCtx(zstd_.get(), uncompressed, frame.uncompressed_bytes, compressed_.data(),
                          compressed_.size()) != frame.uncompressed_bytes) {
    FailCorrupt(fmt::format("the frame at byte {} does not decompress", offset));
  }
}

// Validates a block in one branch-free pass, by accumulating the results and testing them at the
// end.
void Reader::CheckEvents() const {
  const Block block = block_;
  const uint16_t* const for_a = ops_for_a_.data();
  const uint16_t* const for_b = ops_for_b_.data();
  uint32_t allowed = 1;
  uint32_t op_bits = 0;
  uint32_t operand_bits = 0;
  for (size_t i = 0; i < block.size; ++i) {
    const auto op = static_cast<uint32_t>(block.ops[i]);
    allowed &= static_cast<uint32_t>(for_a[block.a[i]] & for_b[block.b[i]]) >> (op % 32);
    op_bits |= op;
    operand_bits |= block.operands[i];
  }
  if (allowed == 0 || op_bits >= 32 || operand_bits > kMaxOperand) {
    FailCorrupt(
        fmt::format("the block at byte {} has an invalid op, slot, class or operand", offset_));
  }
}

void Reader::CheckMark() {
  if (block_.mark == Mark::kNone) return;
  const Mark expected = marks_read_ > 0 ? Mark::kSnapshot : Mark::kStartingHeap;
  if (block_.mark != expected) {
    FailCorrupt(fmt::format("the block at byte {} has mark {}, expected 0 or {}", offset_,
                            static_cast<uint32_t>(block_.mark), static_cast<uint32_t>(expected)));
  }
  ++marks_read_;
  peak_live_bytes_ = std::max(peak_live_bytes_, block_.live_bytes);
}

void Reader::FailCorrupt(std::string_view cause) const {
  throw Error(fmt::format("{} is corrupt: {}; copy or record it again", path_, cause));
}

}  // namespace lifeline::trace
