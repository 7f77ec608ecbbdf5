#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lifeline::tools::html {

// What the timing charts show of one collection.
struct CollectionSummary {
  double start_ms = 0;
  uint64_t bytes_copied = 0;
  std::vector<double> pauses_ms;
};

// The heap's pages at one collection. Each string has one digit for each page, in address order.
struct PageMap {
  std::string fates;     // The page's PageFate.
  std::string survival;  // The page's live fraction in tenths, rounded down and at most 9.
};

struct CollectorRun {
  std::string name;
  std::string description;
  double wall_ms = 0;
  uint64_t bytes_copied = 0;
  std::vector<CollectionSummary> collections;
  std::vector<PageMap> page_maps;
};

struct TableCell {
  std::string value;
  std::string ratio = {};  // The ratio to the first collector's value, or empty if there is none.
};

struct Comparison {
  std::string title;
  std::vector<std::string> notes;
  std::vector<std::vector<TableCell>> table_rows;  // Not empty: the first row is the header.
  std::vector<CollectorRun> runs;
};

// Returns a self-contained HTML document. Every string in `comparison` is escaped.
std::string RenderPage(const Comparison& comparison);

}  // namespace lifeline::tools::html
