#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/support/command.h"

namespace lifeline::test {

using Arguments = std::vector<std::string>;

Arguments operator+(Arguments first, const Arguments& second);

// The top-level values of one JSON object that the command printed.
struct ParsedReport {
  double operator[](const std::string& key) const { return numbers.at(key); }
  bool Contains(const std::string& key) const {
    return numbers.contains(key) || strings.contains(key);
  }

  std::map<std::string, double> numbers;  // An array is stored as its length.
  std::map<std::string, std::string> strings;
};

// Runs `lifeline ARGUMENTS --json` and returns each object that it prints. If the command fails,
// throws an exception with its error message.
std::vector<ParsedReport> RunAndParseReports(const Arguments& arguments);
inline ParsedReport RunAndParseReport(const Arguments& arguments) {
  return RunAndParseReports(arguments).at(0);
}

// Expects `lifeline ARGUMENTS` to exit with `status`, to write `expected_message` somewhere in its
// standard error, and to write nothing to standard output.
void ExpectCommandFailure(const Arguments& arguments, int status,
                          const std::string& expected_message);

}  // namespace lifeline::test
