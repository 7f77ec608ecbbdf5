#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tools/formats/graph/object_graph.h"
#include "tools/formats/hprof/class_table.h"

namespace lifeline::tools::hprof {

// The contents of an HPROF heap dump. Object sizes are those of ART's layout, whichever VM wrote
// the dump.
struct Dump {
  std::string version;
  uint32_t id_size = 0;
  uint64_t instances = 0;
  uint64_t object_arrays = 0;
  uint64_t primitive_arrays = 0;
  uint64_t dangling_references = 0;  // References to objects that are not in the dump.
  std::map<std::string_view, uint64_t> roots_by_kind;
  ObjectGraph graph;  // Objects are in file order. Every class is a root.
};

// Reads a plain or gzip-compressed dump. If the file is truncated or corrupt, throws an Error that
// gives the offset.
Dump ReadDump(const std::string& path);
// Returns the layouts of the classes whose fully qualified name is `class_name` or, if there are
// none, whose name without the package is. Throws like ReadDump.
std::vector<ClassLayout> ReadLayouts(const std::string& path, std::string_view class_name);

// Returns whether the file is readable and starts with the HPROF magic string.
bool IsDump(const std::string& path);

}  // namespace lifeline::tools::hprof
