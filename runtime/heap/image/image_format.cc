#include "runtime/heap/image/image_format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstddef>
#include <string>

#include "runtime/os/check.h"

namespace lifeline::image {

uint64_t ComputeChecksum(std::span<const std::byte> head, std::span<const std::byte> tail) {
  DCHECK(head.size() >= sizeof(Header));
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (const std::span part : {head.subspan(offsetof(Header, base)), tail}) {
    XXH3_64bits_update(&state, part.data(), part.size());
  }
  return XXH3_64bits_digest(&state);
}

uint64_t HashClassLayout(const ClassInfo& info) {
  std::string text;
  const auto append_number = [&](auto number) {
    text += std::to_string(static_cast<uint32_t>(number)) + ' ';
  };
  append_number(info.kind);
  append_number(info.element);
  append_number(info.fields_end);
  for (const FieldInfo& field : info.fields) {
    append_number(field.type);
    append_number(field.offset);
    append_number(field.name.size());
    text += field.name;
  }
  return XXH3_64bits(text.data(), text.size());
}

}  // namespace lifeline::image
