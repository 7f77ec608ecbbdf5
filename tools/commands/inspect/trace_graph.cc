#include "tools/commands/inspect/trace_graph.h"

#include <algorithm>
#include <map>

namespace lifeline::tools {
namespace {

using trace::Interpreter;

constexpr ObjectGraph::Object kOmitted = UINT32_MAX;

// Returns a descriptor for each class of the trace, and fills in graph.class_names. Classes with
// the same name are merged. A class object of type java.lang.Class<X> is counted under X.
std::vector<ObjectGraph::Descriptor> BuildClassDescriptors(const Interpreter& heap,
                                                           ObjectGraph& graph) {
  std::map<std::string_view, uint32_t> indices;
  std::vector<ObjectGraph::Descriptor> descriptors;
  for (const trace::Class& klass : heap.header().classes) {
    std::string_view name = klass.name;
    const bool has_statics = name.starts_with("java.lang.Class<") && name.ends_with('>');
    const bool is_class = has_statics || name == "java.lang.Class";
    if (has_statics) name = name.substr(name.find('<') + 1, name.size() - name.find('<') - 2);
    const auto [entry, inserted] = indices.emplace(name, indices.size());
    if (inserted) graph.class_names.emplace_back(name);
    descriptors.push_back({.class_index = entry->second,
                           .is_array = klass.kind == trace::ClassKind::kArray,
                           .is_class = is_class});
  }
  return descriptors;
}

// Appends the fields of `klass`, including inherited ones, and returns their end offset.
uint32_t AddFields(const trace::Header& header, const trace::Class& klass,
                   hprof::ClassLayout& layout) {
  static constexpr std::string_view kTypeNames[] = {"reference", "long",  "double",  "int", "float",
                                                    "char",      "short", "boolean", "byte"};
  const uint32_t start = klass.superclass == trace::kNoSuperclass
                             ? kHeaderBytes
                             : AddFields(header, header.classes[klass.superclass], layout);
  std::vector<FieldType> types(klass.fields.size());
  std::ranges::transform(klass.fields, types.begin(), &trace::Field::type);
  const FieldLayout own_layout = LayOutFields(types, start);
  for (size_t i = 0; i < types.size(); ++i) {
    layout.fields.push_back({own_layout.offsets[i], SizeOf(types[i]),
                             kTypeNames[static_cast<size_t>(types[i])],
                             klass.name + "." + klass.fields[i].name});
  }
  return own_layout.end;
}

}  // namespace

TraceGraph::TraceGraph(const Interpreter& heap) {
  std::vector<ObjectGraph::Object> graph_indices(heap.objects().size(), kOmitted);
  std::vector<Interpreter::Id> roots(heap.slots().begin(), heap.slots().end());
  for (Interpreter::Id id = 1; id < graph_indices.size(); ++id) {
    const Interpreter::Object& object = heap.objects()[id];
    if (object.bytes == 0) continue;
    if (heap.header().classes[object.klass].name == trace::kRootTableName) {
      roots.insert(roots.end(), object.references.begin(), object.references.end());
    } else {
      graph_indices[id] = ids.size();
      ids.push_back(id);
    }
  }
  for (const Interpreter::Id root : roots) {
    if (graph_indices[root] != kOmitted) graph.roots.push_back(graph_indices[root]);
  }

  const std::vector<ObjectGraph::Descriptor> by_class = BuildClassDescriptors(heap, graph);
  std::map<std::tuple<uint16_t, uint64_t, size_t>, uint32_t> descriptors;
  for (const Interpreter::Id id : ids) {
    const auto& [bytes, length, klass, references] = heap.objects()[id];
    const auto [entry, inserted] =
        descriptors.try_emplace({klass, bytes, references.size()}, descriptors.size());
    if (inserted) {
      graph.descriptors.push_back(by_class[klass]);
      graph.descriptors.back().bytes = bytes;
      graph.descriptors.back().reference_slots = references.size();
    }
    graph.AddObject(entry->second);
    for (uint32_t i = 0; i < references.size(); ++i) {
      if (graph_indices[references[i]] == kOmitted) continue;
      graph.edges.push_back(graph_indices[references[i]]);
      edge_indices.push_back(i);
    }
  }
}

std::vector<hprof::ClassLayout> FindLayouts(const trace::Header& header, std::string_view name) {
  const bool exact = std::ranges::count(header.classes, name, &trace::Class::name) > 0;
  std::vector<hprof::ClassLayout> layouts;
  for (const trace::Class& klass : header.classes) {
    if (exact ? klass.name != name : !klass.name.ends_with("." + std::string(name))) continue;
    hprof::ClassLayout& layout = layouts.emplace_back();
    layout.name = klass.name;
    layout.bytes = RoundUp(AddFields(header, klass, layout), kObjectAlignment);
    if (klass.kind == trace::ClassKind::kString) {
      layout.fields = {{kLengthOffset, 4, "int", klass.name + ".count"},
                       {kLengthOffset + 4, 4, "int", klass.name + ".hash"}};
      layout.bytes = kStringDataOffset;
    }
    std::ranges::sort(layout.fields, {}, &hprof::ClassLayout::Field::offset);
  }
  return layouts;
}

}  // namespace lifeline::tools
