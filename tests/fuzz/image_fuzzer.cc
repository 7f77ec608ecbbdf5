// Fuzzes the boot image reader. An input is an image without its padding: one byte that gives the
// size of the metadata (header, class table and names), then the metadata, and then the objects.

#include <cstring>
#include <memory>
#include <tuple>

#include "lifeline/image.h"
#include "runtime/heap/image/image_format.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/command.h"

namespace lifeline::fuzz {
namespace {

const Options kOptions = {
    .mover = "stw", .heap_limit = kMiB, .deterministic = true, .verify = true};

struct SeedClasses {
  explicit SeedClasses(Heap& heap)
      : node(heap.DefineClass({"N", {{"next"}, {"n", FieldType::kLong}}})),
        references(heap.DefineArrayClass("R", FieldType::kReference)),
        longs(heap.DefineArrayClass("L", FieldType::kLong)) {}

  Class node;
  ArrayClass references;
  ArrayClass longs;
};

image::Header ReadHeader(const std::string& file) {
  image::Header header;
  std::memcpy(&header, file.data(), sizeof(header));
  return header;
}

// If `shift_class_words` is set, the class words differ from those in ParseFile, so that the reader
// must rewrite them.
std::string MakeSeed(bool shift_class_words) {
  Heap heap(kOptions);
  if (shift_class_words) heap.DefineClass({"Unused"});
  const SeedClasses classes(heap);
  Mutator<> mutator(heap);
  HandleScope scope(mutator);
  const Handle root = scope.Hold(mutator.NewArray(classes.references, 4));
  mutator.StoreElement(root, 0, mutator.New(classes.node));
  mutator.StoreElement(root, 1, mutator.NewArray(classes.longs, 2));
  mutator.StoreElement(root, 2, mutator.NewString("text"));
  mutator.StoreElement(root, 3, root);
  const test::TemporaryDirectory directory;
  SaveImage(mutator, root, directory / "image");
  const std::string file = test::ReadFile(directory / "image");
  const image::Header header = ReadHeader(file);
  const size_t metadata_bytes = header.names_offset() + header.name_bytes;
  return static_cast<char>(metadata_bytes) + file.substr(0, metadata_bytes) +
         file.substr(header.objects_offset(), header.object_bytes);
}

}  // namespace

std::vector<std::string> MakeSeeds() { return {MakeSeed(false), MakeSeed(true)}; }

std::string MakeFileContents(std::string_view input) {
  if (input.empty()) return "";
  std::string file(input.substr(1, static_cast<uint8_t>(input[0])));
  const std::string_view objects = input.substr(1 + file.size());
  file.resize(image::kAlignment);
  file += objects;
  file.resize(RoundUp(file.size(), image::kAlignment));
  image::Header header = ReadHeader(file);
  header.checksum = image::ComputeChecksum(std::as_bytes(std::span(file)));
  return file.replace(0, sizeof(header), AsBytes(header));
}

void ParseFile(const std::string& path) {
  // Creating a heap takes far longer than rejecting a file. A rejected file must leave the heap
  // unchanged, so one heap is reused until a file is accepted.
  static std::unique_ptr<Heap> empty_heap;
  if (!empty_heap) std::ignore = SeedClasses(*(empty_heap = std::make_unique<Heap>(kOptions)));
  const Ref root = MapImage(*empty_heap, path).root;
  const std::unique_ptr<Heap> heap = std::move(empty_heap);
  // The verifier and the collector must accept every image that the reader accepts.
  try {
    Mutator<> mutator(*heap);
    HandleScope scope(mutator);
    scope.Hold(root);
    mutator.Collect();
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

}  // namespace lifeline::fuzz
