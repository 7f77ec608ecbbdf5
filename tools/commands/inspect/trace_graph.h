#pragma once

#include <string_view>
#include <vector>

#include "tools/formats/graph/object_graph.h"
#include "tools/formats/hprof/class_table.h"
#include "tools/formats/trace/interpreter.h"

// Converts a trace to the structures that are used to inspect a heap dump.
namespace lifeline::tools {

// The object graph of the heap at a mark. The recorder's root tables are left out, and the objects
// that they reference count as roots.
struct TraceGraph {
  explicit TraceGraph(const trace::Interpreter& heap);

  ObjectGraph graph;
  std::vector<trace::Interpreter::Id> ids;  // Per object: its id in the interpreter.
  std::vector<uint32_t> edge_indices;       // Per edge: its reference index in the holder.
};

// Returns the layouts of the classes whose fully qualified name is `name` or, if there are none,
// whose name without the package is.
std::vector<hprof::ClassLayout> FindLayouts(const trace::Header& header, std::string_view name);

}  // namespace lifeline::tools
