#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "tools/formats/trace/event.h"

// The on-disk structures of a trace, as specified in docs/trace-format.md: a preamble, one frame
// per block, a frame for the header, and a trailer with the offset of that frame.
namespace lifeline::trace {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t kFormatVersion = 1;
inline constexpr std::array<char, 8> kMagic = {'\x89', 'L', 'L', 'T', 'R', 'C', '\r', '\n'};
inline constexpr std::array<char, 8> kEndMagic = {'L', 'L', 'T', 'R', 'C', 'E', 'N', 'D'};

// A block is stored as four columns, widest first so that each is aligned: operands, a, b, ops.
inline constexpr size_t kEventBytes = 9;
inline constexpr size_t kMaxHeaderBytes = 16 << 20;

struct Preamble {
  std::array<char, 8> magic = kMagic;
  uint64_t version = kFormatVersion;
};

// The header of a frame. It is followed by `compressed_bytes` bytes of zstd data.
struct Frame {
  uint64_t checksum;
  uint64_t live_bytes;
  uint32_t compressed_bytes;
  uint32_t uncompressed_bytes;
  Mark mark;
  uint32_t reserved;
};

struct Trailer {
  uint64_t header_offset;
  std::array<char, 8> magic = kEndMagic;
};

// The checksum also covers `offset`, the position of the frame in the file, so that dropped or
// reordered frames are detected.
uint64_t ComputeChecksum(Frame frame, uint64_t offset, std::string_view compressed);

}  // namespace lifeline::trace
