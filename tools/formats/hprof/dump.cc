// A dump is read twice, because a record may refer to classes and objects that appear later in the
// file. The first pass collects the classes and the object ids, and the second builds the graph.

#include "tools/formats/hprof/dump.h"

#include "lifeline/error.h"
#include "tools/formats/hprof/graph_builder.h"

namespace lifeline::tools::hprof {
namespace {

class IndexingPass : public Visitor {
 public:
  explicit IndexingPass(BinaryReader& reader) : classes(reader), reader_(reader) {
    version = ScanDump(reader, *this);
    classes.BuildIndices();
  }

  void OnString(uint64_t id, std::string_view text) override { classes.AddString(id, text); }
  void OnClassName(uint64_t id, uint64_t name_id) override { classes.AddClassName(id, name_id); }
  void OnClass(const ClassRecord& record) override {
    classes.AddClass(record);
    AddObjectId(record.id);
  }
  void OnInstance(uint64_t id, uint64_t, std::span<const uint8_t>) override { AddObjectId(id); }
  void OnObjectArray(uint64_t id, uint64_t, uint32_t) override { AddObjectId(id); }
  void OnPrimitiveArray(uint64_t id, Type, uint32_t) override { AddObjectId(id); }

  std::string version;
  ClassTable classes;
  std::vector<uint64_t> ids;

 private:
  void AddObjectId(uint64_t id) {
    ids.push_back(id);
    reader_.CheckLimit(ids.size(), kMaxObjects, "objects");
  }

  const BinaryReader& reader_;
};

}  // namespace

Dump ReadDump(const std::string& path) {
  BinaryReader reader(path);
  IndexingPass first_pass(reader);
  Dump dump;
  dump.version = first_pass.version;
  dump.id_size = reader.id_size();
  BuildGraph(reader, first_pass.classes, IdIndex(std::move(first_pass.ids)), dump);
  return dump;
}

std::vector<ClassLayout> ReadLayouts(const std::string& path, std::string_view class_name) {
  BinaryReader reader(path);
  const IndexingPass first_pass(reader);
  const std::string suffix = "." + std::string(class_name);
  std::vector<uint32_t> exact_matches, suffix_matches;
  for (uint32_t i = 0; i < first_pass.classes.size(); ++i) {
    const std::string name = first_pass.classes.GetClassName(i);
    if (name == class_name) exact_matches.push_back(i);
    if (name.ends_with(suffix)) suffix_matches.push_back(i);
  }
  std::vector<ClassLayout> layouts;
  for (const uint32_t i : exact_matches.empty() ? suffix_matches : exact_matches) {
    layouts.push_back(first_pass.classes.ComputeLayout(i));
  }
  return layouts;
}

bool IsDump(const std::string& path) {
  try {
    return BinaryReader(path).ConsumePrefix(kMagic);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace lifeline::tools::hprof
