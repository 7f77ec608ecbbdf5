#pragma once

#include "tools/formats/hprof/binary_reader.h"
#include "tools/formats/hprof/class_table.h"
#include "tools/formats/hprof/dump.h"
#include "tools/formats/hprof/id_index.h"

namespace lifeline::tools::hprof {

// The second pass over a dump. Given the `classes` and the `objects` index from the first pass,
// fills in the graph and the counts of `dump`.
void BuildGraph(BinaryReader& reader, const ClassTable& classes, const IdIndex& objects,
                Dump& dump);

}  // namespace lifeline::tools::hprof
