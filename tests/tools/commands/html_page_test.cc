#include <gtest/gtest.h>

#include <string>

#include "tools/commands/run/html/page.h"

namespace lifeline::test {
namespace {

// Returns a comparison of one run, in which every caller-supplied string is `text`.
tools::html::Comparison MakeComparison(const std::string& text) {
  return {.title = text,
          .notes = {text},
          .table_rows = {{{text}}, {{text, text}}},
          .runs = {{.name = text,
                    .description = text,
                    .wall_ms = 10,
                    .bytes_copied = 4096,
                    .collections = {{.start_ms = 1, .bytes_copied = 4096, .pauses_ms = {0.5}}},
                    .page_maps = {{.fates = "1244", .survival = "0955"}}}}};
}

// The page for `text` must equal the page for a plain word, with `expected` in that word's place.
void ExpectTextRendersAs(const std::string& text, const std::string& expected) {
  const std::string placeholder = "PLACEHOLDER";
  std::string expected_page = tools::html::RenderPage(MakeComparison(placeholder));
  size_t occurrence_count = 0;
  for (size_t index = 0; (index = expected_page.find(placeholder)) != std::string::npos;) {
    expected_page.replace(index, placeholder.size(), expected);
    ++occurrence_count;
  }
  // The title twice, the note, three table strings, the name four times, and the description.
  EXPECT_EQ(occurrence_count, 11);
  EXPECT_EQ(tools::html::RenderPage(MakeComparison(text)), expected_page);
}

TEST(HtmlPage, EscapesMarkupInEveryString) {
  ExpectTextRendersAs("<script a=\"b\" c='d'>&amp;",
                      "&lt;script a=&quot;b&quot; c=&apos;d&apos;&gt;&amp;amp;");
}

TEST(HtmlPage, DoesNotExpandTemplateTagsInStrings) {
  ExpectTextRendersAs("{{#runs}}{{{name}}} {{> style.css}}",
                      "{{#runs}}{{{name}}} {{&gt; style.css}}");
}

TEST(HtmlPage, DrawsConsecutivePagesWithOneFateAsOneSegment) {
  const std::string page = tools::html::RenderPage(MakeComparison("cmc"));
  EXPECT_TRUE(page.contains(R"(<path stroke="#e66101" d="M2 0.5H4"/>)")) << page;
  EXPECT_TRUE(page.contains("50-60% live and evacuated: 50.0% of pages")) << page;
}

TEST(HtmlPage, ShowsANoteForARunWithoutPageMaps) {
  tools::html::Comparison comparison = MakeComparison("cmc");
  const std::string note = "No collection described its pages.";
  EXPECT_FALSE(tools::html::RenderPage(comparison).contains(note));
  comparison.runs[0].page_maps.clear();
  const std::string page = tools::html::RenderPage(comparison);
  EXPECT_TRUE(page.contains(note));
  EXPECT_FALSE(page.contains("<path"));
}

}  // namespace
}  // namespace lifeline::test
