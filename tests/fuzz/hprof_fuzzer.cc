#include "tests/fuzz/fuzzer.h"
#include "tests/support/dump_builder.h"
#include "tools/commands/inspect/graph_summary.h"
#include "tools/formats/hprof/dump.h"
#include "tools/inputs/churn/churn_plan.h"

namespace lifeline::fuzz {

std::vector<std::string> MakeSeeds() {
  using test::DumpBuilder;
  DumpBuilder strings(4);
  strings.AddClass(1, "java.lang.String", 0,
                   {{"count", DumpBuilder::kInt}, {"value", DumpBuilder::kObject}}, 2);
  strings.AddInstance(2, 1, strings.EncodeId(0) + strings.EncodeId(3));
  strings.AddByteArray(3, 5);
  return {test::BuildSmallDump(4), test::BuildSmallDump(8), strings.Finish()};
}

std::string MakeFileContents(std::string_view input) { return std::string(input); }

void ParseFile(const std::string& path) {
  const tools::hprof::Dump dump = tools::hprof::ReadDump(path);
  tools::SummarizeGraph(dump.graph);
  const tools::ChurnPlan plan(dump.graph);
  if (plan.part_bytes > plan.bytes) std::abort();
  tools::hprof::ReadLayouts(path, "Node");
}

}  // namespace lifeline::fuzz
