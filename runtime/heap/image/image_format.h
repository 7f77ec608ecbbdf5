#pragma once

// The file format of a boot image, which docs/spaces.md describes:
//   | header | classes | their names | padding | objects | padding |

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "lifeline/classes.h"

namespace lifeline::image {

static_assert(std::endian::native == std::endian::little);

// The CR LF pair detects a file that was corrupted by a text-mode transfer.
inline constexpr std::array<char, 8> kMagic = {'L', 'L', 'I', 'M', 'G', '\0', '\r', '\n'};
inline constexpr uint32_t kVersion = 1;
// The alignment of the objects and of the file's end. It is the largest page size, so that one file
// can be mapped with any.
inline constexpr uint32_t kAlignment = 64 * 1024;

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  uint32_t reserved = 0;
  uint64_t checksum = 0;  // Covers every byte after this field.
  uint32_t base = 0;      // The heap offset of the first object, the root.
  uint32_t object_bytes = 0;
  uint32_t class_count = 0;
  uint32_t name_bytes = 0;

  uint64_t names_offset() const;
  uint64_t objects_offset() const { return RoundUp(names_offset() + name_bytes, kAlignment); }
  uint64_t file_bytes() const { return RoundUp(objects_offset() + object_bytes, kAlignment); }
};

// A class that has instances in the image.
struct ClassEntry {
  uint32_t word;
  uint32_t name_bytes;
  uint64_t layout_hash;
};

inline uint64_t Header::names_offset() const {
  return sizeof(Header) + uint64_t{class_count} * sizeof(ClassEntry);
}

// Returns the checksum of a file that consists of `head`, which includes the header, and `tail`.
uint64_t ComputeChecksum(std::span<const std::byte> head, std::span<const std::byte> tail = {});
// Hashes the class's kind, and its fields' names, types and offsets.
uint64_t HashClassLayout(const ClassInfo& info);

}  // namespace lifeline::image
