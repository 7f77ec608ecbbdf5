// The examples, the guide that quotes them, and the generated pages and completion.

#include <gtest/gtest.h>

#include <algorithm>

#include "lifeline/options.h"
#include "tests/support/command.h"

namespace lifeline::test {
namespace {

const std::string kExamplesDirectory = LIFELINE_SOURCE_DIR "/examples/";
const std::string kVm = LIFELINE_BUILD_DIR "/examples/vm/vm";

TEST(Hello, RunsInBothLanguages) {
  for (const std::string program : {"hello", "hello_c"}) {
    const CommandResult result = RunCommand({LIFELINE_BUILD_DIR "/examples/hello/" + program});
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_TRUE(result.out.starts_with("Hello: the sum is 500500000")) << result.out;
  }
}

TEST(Hello, IsQuotedInTheGuideAndHasFewerThan40Lines) {
  const std::string guide = ReadFile(LIFELINE_SOURCE_DIR "/docs/embedding.md") +
                            ReadFile(LIFELINE_SOURCE_DIR "/docs/c-api.md");
  for (const char* const file : {"hello/hello.cc", "hello/hello.c"}) {
    const std::string code = ReadFile(kExamplesDirectory + file);
    EXPECT_LT(std::ranges::count(code, '\n'), 40);
    EXPECT_TRUE(guide.contains("\n" + code + "```\n")) << "copy " << file << " into the guide";
  }
}

// Returns the output that the program at `path` declares in its "; prints: " comments.
std::string ReadExpectedOutput(const std::string& path) {
  constexpr std::string_view kPrefix = "; prints: ";
  std::ifstream program(path);
  std::string expected;
  for (std::string line; std::getline(program, line);) {
    if (line.starts_with(kPrefix)) expected += line.substr(kPrefix.size()) + '\n';
  }
  EXPECT_FALSE(expected.empty()) << path << " has no '" << kPrefix << "' comment";
  return expected;
}

TEST(Vm, RunsEveryProgramUnderEveryCollector) {
  for (const auto& file : std::filesystem::directory_iterator(kExamplesDirectory + "vm/programs")) {
    for (const CollectorInfo& collector : Collectors()) {
      const std::string name(collector.name);
      SCOPED_TRACE(file.path().filename().string() + " under " + name);
      const CommandResult result = RunCommand(
          {kVm, "--collector=" + name, "-Xmx4m", "--verify", "--collect-every=512K", file.path()});
      EXPECT_EQ(result.status, 0) << result.err;
      EXPECT_EQ(result.out, ReadExpectedOutput(file.path()));
      EXPECT_GT(std::stoi(result.err), 0) << "the program ran no collection";
    }
  }
}

TEST(Vm, RunsOnTheSharedLibraryAndCatchesItsErrors) {
  const std::string vm = LIFELINE_BUILD_DIR "/tests/runtime/api/vm_shared";
  const std::string program = kExamplesDirectory + "vm/programs/merge_sort.vm";
  EXPECT_EQ(RunCommand({vm, program}).out, ReadExpectedOutput(program));
  EXPECT_EQ(RunCommand({vm, "--collector=none", program}).status, 2);
}

CommandResult RunProgram(const std::string& text) {
  const TemporaryDirectory directory;
  WriteFile(directory / "p.vm", text);
  return RunCommand({kVm, "--heap-limit=1M", directory / "p.vm"});
}

TEST(Vm, ReadsAProgramWithAByteOrderMarkAndCrlf) {
  EXPECT_EQ(RunProgram("\xEF\xBB\xBF"
                       "func main\r\n\ttext $s \"a; é\" ; b\r\n\tprint $s\r\n")
                .out,
            "a; é\n");
}

TEST(Vm, NamesTheLineOfAnError) {
  const std::pair<const char*, const char*> errors[] = {
      {"frob", "no instruction 'frob'"},
      {"add %a $p 1", "no instruction 'add'"},
      {"print %typo", "no earlier write to '%typo'"},
      {"print 99999999999999999999", "no 64-bit integer"},
      {"jump away", "no label 'away'"},
      {"text $s \"open", "no closing quote"},
      {"print\u00A01", "no-break space"},
      {"\033[32mprint 1", "colour code"},
      {"; a comment\rprint 1", "CR alone"},
      {"div %a 1 0", "division by zero"},
      {"get %x null P.x", "null has no fields"},
      {"get %x $a P.x", "is no P"},
      {"load %x $a 2", "index 2 is outside"},
      {"load $x $a 0", "no array of references"},
      {"print $p", "not a string"},
      {"apply %x $p", "not a closure"},
      {"send %x $p fly", "no method 'fly'"},
      {"call %x main 1", "takes 0 arguments"},
      {"call %x main", "nested more than"},
      {"join %x 7", "no thread 7"},
      {"ints $b 1000000", "Failed to allocate"},
  };
  for (const auto& [line, message] : errors) {
    const CommandResult result =
        RunProgram(std::string("class P %x\nfunc main\nnew $p P\nints $a 2\n") + line);
    EXPECT_EQ(result.status, 1) << line;
    EXPECT_TRUE(result.err.contains("p.vm:5: ") && result.err.contains(message)) << result.err;
  }
}

TEST(ManPage, DescribesEachCommandsOptions) {
  const std::string page = ReadFile(LIFELINE_BUILD_DIR "/packaging/lifeline.1");
  EXPECT_TRUE(page.contains(".SS lifeline record\n"));
  EXPECT_TRUE(page.contains(R"(\-\-skip\fR \fI\&SIZE)"));
  EXPECT_TRUE(page.contains(R"(\-\-remap\-threshold)"));
  EXPECT_FALSE(page.contains("lifeline generate"));
}

TEST(Toolchain, AnOldCMakeIsRejectedWithTheRemedy) {
  const auto check_version = [](const std::string& version) {
    const std::string script = LIFELINE_SOURCE_DIR "/scripts/check-toolchain";
    return RunCommand({"bash", "-c", R"(cmake() { echo "cmake version $V"; }; V=$1; source "$0")",
                       script, version});
  };
  EXPECT_EQ(check_version("4.4.0").status, 0);
  EXPECT_EQ(check_version("4.10.1").status, 0);
  const auto old = check_version("3.25.1");
  EXPECT_EQ(old.status, 1);
  EXPECT_TRUE(old.err.contains("3.25.1") && old.err.contains("docs/install.md")) << old.err;
}

TEST(Toolchain, IsNotNeededToRunTheCommand) {
  const std::string agent = LIFELINE_BUILD_DIR "/lib/lifeline/liblifeline_agent.so";
  for (const std::string& file : {kLifeline, agent}) {
    const std::string libraries = RunCommand({"ldd", file}).out;
    EXPECT_TRUE(libraries.contains("libc.so") && !libraries.contains("libstdc++")) << libraries;
  }
}

TEST(OptionsPage, IsWhatTheCommandGenerates) {
  EXPECT_EQ(ReadFile(LIFELINE_SOURCE_DIR "/docs/options.md"),
            RunCommand({kLifeline, "generate", "options"}).out)
      << "run make docs";
}

// Returns the completions that bash offers for the last of `words`, separated by spaces.
std::string GetCompletions(std::vector<std::string> words) {
  const std::string completion = LIFELINE_BUILD_DIR "/packaging/lifeline.bash";
  words.insert(words.begin(), {"bash", "-c",
                               R"(source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                   _lifeline "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}")",
                               completion, "lifeline"});
  return RunCommand(words).out;
}

TEST(Completion, OffersCommandsOptionsCollectorsAndWorkloads) {
  EXPECT_EQ(GetCompletions({"comp"}), "compare");
  EXPECT_EQ(GetCompletions({"record", "--sk"}), "--skip");
  EXPECT_EQ(GetCompletions({"run", "--no-veri"}), "--no-verify");
  EXPECT_EQ(GetCompletions({"compare", "--collectors", "cmc,lifeline-"}), "cmc,lifeline-paper");
  EXPECT_EQ(GetCompletions({"run", "binary-"}), "binary-trees");
  EXPECT_EQ(GetCompletions({"record", "--", "java", "--sk"}), "");
}

}  // namespace
}  // namespace lifeline::test
