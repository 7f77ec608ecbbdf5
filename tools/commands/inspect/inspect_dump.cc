#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "lifeline/class_layout.h"
#include "lifeline/error.h"
#include "tools/commands/inspect/graph_report.h"
#include "tools/commands/inspect/inspect.h"
#include "tools/commands/inspect/trace_graph.h"
#include "tools/formats/hprof/dump.h"

namespace lifeline::tools {
namespace {

using Json = nlohmann::ordered_json;
using Row = hprof::ClassLayout::Field;

// Returns rows that cover every byte of an instance: header, fields, gaps and padding.
std::vector<Row> BuildLayoutRows(const hprof::ClassLayout& layout) {
  std::vector<Row> rows = {{kClassWordOffset, 4, "header", "(class)"},
                           {kLockWordOffset, 4, "header", "(lock word)"}};
  const auto fill_to = [&](uint32_t offset, std::string_view type) {
    const uint32_t end = rows.back().offset + rows.back().bytes;
    if (offset > end) rows.push_back({end, offset - end, type, ""});
  };
  for (const Row& field : layout.fields) {
    fill_to(field.offset, "gap");
    rows.push_back(field);
  }
  fill_to(layout.bytes, "padding");
  return rows;
}

void PrintLayout(const hprof::ClassLayout& layout) {
  fmt::print("{}: {} bytes in ART's layout\n{:>7} {:>5}  {:<10} field\n",
             MakePrintable(layout.name), layout.bytes, "offset", "size", "type");
  for (const Row& row : BuildLayoutRows(layout)) {
    fmt::print("{:>7} {:>5}  {:<10} {}\n", row.offset, row.bytes, row.type,
               MakePrintable(row.name));
  }
}

Json ToJson(const hprof::ClassLayout& layout) {
  Json rows = Json::array();
  for (const Row& row : BuildLayoutRows(layout)) {
    rows.push_back(
        {{"offset", row.offset}, {"bytes", row.bytes}, {"type", row.type}, {"name", row.name}});
  }
  return {{"name", layout.name}, {"bytes", layout.bytes}, {"fields", rows}};
}

void InspectLayouts(const InspectOptions& options) {
  if (options.layout.ends_with("[]")) {
    throw UsageError(
        fmt::format("--layout: '{}' is an array class, and arrays have no fields (elements start "
                    "at offset 12, or at 16 if they are 8 bytes wide); name an instance class",
                    options.layout));
  }
  const auto layouts = trace::LooksLikeTrace(options.path)
                           ? FindLayouts(trace::Reader(options.path).header(), options.layout)
                           : hprof::ReadLayouts(options.path, options.layout);
  if (layouts.empty()) {
    throw Error(
        fmt::format("--layout: {} has no class {}; write the name as in java.util.HashMap$Node",
                    options.path, options.layout));
  }
  Json list;
  for (const hprof::ClassLayout& layout : layouts) {
    options.json ? list.push_back(ToJson(layout)) : PrintLayout(layout);
  }
  if (options.json) PrintJson(list);
}

}  // namespace

void InspectFile(const InspectOptions& options) {
  if (!options.layout.empty()) return InspectLayouts(options);
  if (trace::LooksLikeTrace(options.path)) return InspectTrace(options);
  const hprof::Dump dump = hprof::ReadDump(options.path);
  const GraphSummary summary = SummarizeGraph(dump.graph);
  if (options.json) {
    Json report = {{"format", "hprof"},
                   {"version", dump.version},
                   {"id_bytes", dump.id_size},
                   {"classes", summary.class_objects},
                   {"instances", dump.instances},
                   {"object_arrays", dump.object_arrays},
                   {"primitive_arrays", dump.primitive_arrays},
                   {"dangling_references", dump.dangling_references},
                   {"roots", dump.roots_by_kind}};
    report.update(ToJson(summary));
    return PrintJson(report);
  }
  fmt::print("HPROF {} with {}-byte ids; sizes are those of ART's layout\n", dump.version,
             dump.id_size);
  fmt::print("{} classes, {} instances, {} object arrays, {} primitive arrays\n",
             summary.class_objects, dump.instances, dump.object_arrays, dump.primitive_arrays);
  PrintSummary(summary, options.top);
  fmt::print("\n{:>9}  kind\n", "roots");
  for (const auto& [kind, count] : dump.roots_by_kind) fmt::print("{:>9}  {}\n", count, kind);
}

}  // namespace lifeline::tools
