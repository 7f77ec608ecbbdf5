// An input is an uncompressed trace: one byte for the header size, the header, and then the blocks.
// Each block is one byte for its mark, one byte for its event count, and then its columns. If the
// header size is zero, the rest of the input is used as the file, which exercises the framing.

#include <zstd.h>

#include "tests/fuzz/fuzzer.h"
#include "tools/formats/trace/frame.h"
#include "tools/formats/trace/interpreter.h"

namespace lifeline::fuzz {
namespace {

using trace::Event;
using trace::Op;

std::string_view ConsumeBytes(std::string_view& input, size_t count) {
  const std::string_view consumed = input.substr(0, count);
  input.remove_prefix(consumed.size());
  return consumed;
}

uint8_t ConsumeByte(std::string_view& input) {
  return input.empty() ? 0 : ConsumeBytes(input, 1)[0];
}

void AppendFrame(std::string_view uncompressed, trace::Mark mark, std::string& file) {
  std::string compressed(ZSTD_compressBound(uncompressed.size()), 0);
  compressed.resize(ZSTD_compress(compressed.data(), compressed.size(), uncompressed.data(),
                                  uncompressed.size(), 1));
  trace::Frame frame = {
      0,    0, static_cast<uint32_t>(compressed.size()), static_cast<uint32_t>(uncompressed.size()),
      mark, 0};
  frame.checksum = ComputeChecksum(frame, file.size(), compressed);
  file.append(AsBytes(frame)).append(compressed);
}

std::string EncodeBlock(trace::Mark mark, const std::vector<Event>& events) {
  std::string block = {static_cast<char>(mark), static_cast<char>(events.size())};
  for (const Event& event : events) block += AsBytes(event.operand);
  for (const Event& event : events) block += AsBytes(event.a);
  for (const Event& event : events) block += AsBytes(event.b);
  for (const Event& event : events) block += AsBytes(event.op);
  return block;
}

}  // namespace

std::vector<std::string> MakeSeeds() {
  trace::Header header;
  header.classes = {{.name = "A", .fields = {{"next"}, {"n", FieldType::kLong}}},
                    {.name = "B", .superclass = 0, .fields = {{"other"}}},
                    {.name = "A[]", .kind = trace::ClassKind::kArray},
                    {.name = "S", .kind = trace::ClassKind::kString}};
  header.slot_count = 5;
  header.event_count = 11;
  header.snapshot_count = 1;
  const std::string encoded = EncodeHeader(header);
  const std::string seed = static_cast<char>(encoded.size()) + encoded +
                           EncodeBlock(trace::Mark::kStartingHeap, {{Op::kNewObject, 1, 1, 0},
                                                                    {Op::kNewArray, 2, 2, 3},
                                                                    {Op::kNewString, 3, 3, 5},
                                                                    {Op::kStoreField, 3, 1, 1},
                                                                    {Op::kStoreElement, 1, 2, 2}}) +
                           EncodeBlock(trace::Mark::kSnapshot, {{Op::kLoadElement, 4, 2, 2},
                                                                {Op::kLoadField, 4, 4, 1},
                                                                {Op::kRead, 0, 4, 0},
                                                                {Op::kReadElement, 0, 2, 1},
                                                                {Op::kNewWideString, 3, 3, 2},
                                                                {Op::kClear, 2, 0, 0}});
  return {seed, '\0' + MakeFileContents(seed)};
}

std::string MakeFileContents(std::string_view input) {
  const std::string_view header = ConsumeBytes(input, ConsumeByte(input));
  if (header.empty()) return std::string(input);
  std::string file(AsBytes(trace::Preamble{}));
  while (!input.empty()) {
    const auto mark = static_cast<trace::Mark>(ConsumeByte(input));
    AppendFrame(ConsumeBytes(input, ConsumeByte(input) * trace::kEventBytes), mark, file);
  }
  const trace::Trailer trailer = {file.size()};
  AppendFrame(header, trace::Mark::kNone, file);
  return file.append(AsBytes(trailer));
}

void ParseFile(const std::string& path) {
  constexpr uint64_t kMaxHeapBytes = 16 << 20;
  trace::Interpreter::Observer observer;
  trace::Interpreter(path, kMaxHeapBytes).Run(observer);
}

}  // namespace lifeline::fuzz
