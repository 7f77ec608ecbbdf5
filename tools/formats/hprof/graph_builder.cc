#include "tools/formats/hprof/graph_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <optional>
#include <unordered_map>

#include "lifeline/class_layout.h"

namespace lifeline::tools::hprof {
namespace {

constexpr uint32_t kMissing = IdIndex::kMissing;

class GraphBuilder : public Visitor {
 public:
  GraphBuilder(const BinaryReader& reader, const ClassTable& classes, const IdIndex& objects,
               Dump& dump)
      : reader_(reader), classes_(classes), objects_(objects), dump_(dump), graph_(dump.graph) {
    for (uint32_t i = 0; i < classes.size(); ++i)
      graph_.class_names.push_back(classes.GetClassName(i));
    graph_.class_names.emplace_back("(unknown class)");
    instance_classes_.resize(graph_.class_names.size());
    for (auto type = uint8_t(Type::kBoolean); type <= uint8_t(Type::kLong); ++type) {
      graph_.class_names.push_back(std::string(NameOf(Type{type})) + "[]");
    }
    graph_.descriptor_indices.reserve(objects.size());
    graph_.edge_offsets.reserve(objects.size());
    // Reserve space for as many ids as the file could contain. Untouched pages use no memory,
    // whereas growing the vector would briefly need two copies of the edges.
    graph_.edges.reserve(std::min<uint64_t>(reader.offset() / reader.id_size(), kMaxReferences));
  }

  void OnHeap(uint64_t name_id) override {
    std::vector<std::string>& names = graph_.space_names;
    const std::string_view name = classes_.GetString(name_id);
    space_ = std::ranges::find(names, name) - names.begin();
    if (space_ == names.size()) names.emplace_back(name);
    reader_.CheckLimit(names.size(), kMaxHeaps, "heaps");
  }

  void OnRoot(uint64_t id, std::string_view kind) override {
    ++dump_.roots_by_kind[kind];
    if (const uint32_t object = objects_.Find(id); object != kMissing)
      graph_.roots.push_back(object);
  }

  void OnClass(const ClassRecord& record) override {
    graph_.roots.push_back(graph_.size());
    BeginObject(AddDescriptor({.class_index = FindClassIndex(record.id), .is_class = true}));
    for (const uint64_t id : record.references) AddReference(id);
  }

  void OnInstance(uint64_t, uint64_t class_id, std::span<const uint8_t> fields) override {
    ++dump_.instances;
    const uint32_t index = FindClassIndex(class_id);
    auto& [format, descriptor, space] = instance_classes_[index];
    if (!format) format = ComputeInstanceFormat(index, fields.size());
    if (fields.size() < format->dumped_bytes) {
      reader_.FailCorrupt(fmt::format(
          "an instance with {} bytes of fields is smaller than its class requires ({} bytes)",
          fields.size(), format->dumped_bytes));
    }
    if (space != space_) {
      space = space_;
      descriptor = InternDescriptor({index, space, format->heap_bytes, format->reference_slots});
    }
    BeginObject(descriptor);
    for (const uint32_t offset : format->strong_references)
      AddReference(reader_.DecodeId(&fields[offset]));
    after_inline_string_ = format->has_inline_characters;
  }

  void OnObjectArray(uint64_t, uint64_t class_id, uint32_t length) override {
    ++dump_.object_arrays;
    BeginObject(InternDescriptor({FindClassIndex(class_id), space_,
                                  ArrayBytes(sizeof(uint32_t), length), length,
                                  /*is_array=*/true}));
  }

  void OnElements(std::span<const uint8_t> ids) override {
    for (size_t offset = 0; offset < ids.size(); offset += reader_.id_size())
      AddReference(reader_.DecodeId(&ids[offset]));
  }

  void OnPrimitiveArray(uint64_t, Type type, uint32_t length) override {
    ++dump_.primitive_arrays;
    const uint32_t index = classes_.size() + 1 + (uint8_t(type) - uint8_t(Type::kBoolean));
    const uint32_t element_bytes = SizeOf(type, 0);
    const uint64_t bytes = after_inline_string_
                               ? RoundUp(uint64_t{element_bytes} * length, kObjectAlignment)
                               : ArrayBytes(element_bytes, length);
    BeginObject(InternDescriptor({index, space_, bytes, 0, /*is_array=*/true}));
  }

  // Resolves the remaining references, and removes those whose target is not in the dump.
  void Finish() {
    if (graph_.size() != objects_.size()) {
      reader_.Fail("the file changed while it was read", "wait until it is completely written");
    }
    ResolvePendingIds();
    uint32_t kept_count = 0;
    for (uint32_t object = 0; object < graph_.size(); ++object) {
      const std::span<const uint32_t> targets = graph_.GetEdges(object);
      graph_.edge_offsets[object] = kept_count;
      for (const uint32_t target : targets) {
        if (target != kMissing) graph_.edges[kept_count++] = target;
      }
    }
    dump_.dangling_references = graph_.edges.size() - kept_count;
    graph_.edges.resize(kept_count);
  }

 private:
  struct InstanceClass {
    std::optional<InstanceFormat> format;
    uint32_t descriptor = 0;
    uint32_t space = kMissing;  // The space for which `descriptor` is valid.
  };

  // Returns the index of "(unknown class)" if the dump does not define `id`.
  uint32_t FindClassIndex(uint64_t id) const {
    return std::min(classes_.Find(id), classes_.size());
  }

  InstanceFormat ComputeInstanceFormat(uint32_t index, uint32_t dumped_bytes) const {
    if (index < classes_.size()) return classes_.ComputeInstanceFormat(index, dumped_bytes);
    InstanceFormat unknown;
    unknown.heap_bytes = kHeaderBytes;
    return unknown;
  }

  uint32_t AddDescriptor(const ObjectGraph::Descriptor& descriptor) {
    graph_.descriptors.push_back(descriptor);
    return graph_.descriptors.size() - 1;
  }

  uint32_t InternDescriptor(const ObjectGraph::Descriptor& descriptor) {
    // The key distinguishes objects that hold references by their slot count, which determines an
    // array's size, and other objects by their size.
    const uint64_t extent = descriptor.reference_slots > 0
                                ? uint64_t{descriptor.reference_slots} * 2 + 1
                                : descriptor.bytes / kObjectAlignment * 2;
    const uint64_t kind =
        (uint64_t{descriptor.class_index} * kMaxHeaps + descriptor.space) * 2 + descriptor.is_array;
    const auto [entry, inserted] = descriptor_cache_.try_emplace({kind, extent});
    if (inserted) entry->second = AddDescriptor(descriptor);
    return entry->second;
  }

  void BeginObject(uint32_t descriptor) {
    graph_.AddObject(descriptor);
    graph_.edge_offsets.back() += pending_ids_.size();
    after_inline_string_ = false;
  }

  void AddReference(uint64_t id) {
    constexpr size_t kBatchSize = 4096;
    if (id != 0) pending_ids_.push_back(id);
    if (pending_ids_.size() == kBatchSize) ResolvePendingIds();
  }

  void ResolvePendingIds() {
    reader_.CheckLimit(graph_.edges.size() + pending_ids_.size(), kMaxReferences, "references");
    objects_.FindAll(pending_ids_, graph_.edges);
    pending_ids_.clear();
  }

  using DescriptorKey = std::pair<uint64_t, uint64_t>;

  const BinaryReader& reader_;
  const ClassTable& classes_;
  const IdIndex& objects_;
  Dump& dump_;
  ObjectGraph& graph_;
  std::vector<InstanceClass> instance_classes_;
  std::unordered_map<DescriptorKey, uint32_t, boost::hash<DescriptorKey>> descriptor_cache_;
  // Target ids that are yet to be resolved and appended to graph_.edges. They are looked up in
  // batches so that the cache misses overlap.
  std::vector<uint64_t> pending_ids_;
  uint32_t space_ = 0;
  bool after_inline_string_ = false;
};

}  // namespace

void BuildGraph(BinaryReader& reader, const ClassTable& classes, const IdIndex& objects,
                Dump& dump) {
  GraphBuilder builder(reader, classes, objects, dump);
  ScanDump(reader, builder);
  builder.Finish();
}

}  // namespace lifeline::tools::hprof
