#include "tools/formats/trace/frame.h"

#include <xxhash.h>

namespace lifeline::trace {

uint64_t ComputeChecksum(Frame frame, uint64_t offset, std::string_view compressed) {
  frame.checksum = offset;
  return XXH3_64bits_withSeed(compressed.data(), compressed.size(),
                              XXH3_64bits(&frame, sizeof frame));
}

}  // namespace lifeline::trace
